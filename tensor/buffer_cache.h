// The caching allocator. A training step asks for the same sizes every time, and fresh memory is
// slow: page faults on a CPU, a wait for the whole device on a GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace srgrad {

class BufferCache {
 public:
  struct Source {
    std::function<void*(size_t)> allocate;  // Returns null when memory has run out.
    std::function<void(void*)> release;
    bool keep_everything = false;  // For addresses that a recorded graph goes on using.
  };

  explicit BufferCache(Source source) : source_(std::move(source)) {}
  ~BufferCache() { release_idle(); }

  // Null if memory has run out. The buffer returns here with its last owner, so the cache must outlive it.
  std::shared_ptr<void> allocate(size_t bytes);
  void release_idle();

  // No cache keeps idle buffers that would take it past this many bytes in all. At first there is no limit.
  static void set_limit(size_t bytes);

  // A buffer that is used again may be a quarter larger than was asked for.
  static constexpr auto with_slack(auto bytes) { return bytes + bytes / 4; }
  static constexpr auto without_slack(auto bytes) { return bytes / 5 * 4; }

  size_t peak_bytes() const { return peak_; }  // The most that was in use at once.

 private:
  struct Idle {
    void* buffer;
    size_t since;  // The count of returns, when it came back.
  };

  void shrink_idle_to(size_t bytes);

  Source source_;
  std::mutex mutex_;
  std::multimap<size_t, Idle> idle_;  // By size, and within a size the most recently used first.
  size_t returns_ = 0;
  size_t idle_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_ = 0;
};

}  // namespace srgrad
