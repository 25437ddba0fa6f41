#include "tensor/buffer_cache.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace srgrad {
namespace {

constexpr size_t granule = 256;
constexpr size_t megabyte = size_t{1} << 20;

std::atomic<size_t> limit = SIZE_MAX;

size_t room_under_limit(size_t used) { return limit - std::min<size_t>(used, limit); }

// The most to hold, idle buffers included. Without gradients a U-Net needs one level's sizes after another,
// which come to about twice its peak. With less room, each would be given up just before its next use.
size_t capacity_for(size_t peak) { return peak + std::clamp(256 * megabyte, peak / 4, peak) + 32 * megabyte; }

}  // namespace

std::shared_ptr<void> BufferCache::allocate(size_t bytes) {
  size_t size = (std::max<size_t>(bytes, 1) + granule - 1) / granule * granule;
  const std::lock_guard lock(mutex_);
  void* buffer = nullptr;
  if (const auto fit = idle_.lower_bound(size); fit != idle_.end() && fit->first <= with_slack(size)) {
    size = fit->first;
    buffer = fit->second.buffer;
    idle_bytes_ -= size;
    idle_.erase(fit);
    shrink_idle_to(room_under_limit(used_bytes_ + size));
  } else {
    const size_t needed = used_bytes_ + size;
    const size_t room = capacity_for(std::max(peak_, needed)) - needed;
    shrink_idle_to(std::min(room, room_under_limit(needed)));
    buffer = source_.allocate(size);
    if (buffer == nullptr) {
      shrink_idle_to(0);
      buffer = source_.allocate(size);
    }
    if (buffer == nullptr) return nullptr;
  }
  used_bytes_ += size;
  peak_ = std::max(peak_, used_bytes_);
  return {buffer, [this, size](void* returned) {
            const std::lock_guard relock(mutex_);
            idle_.emplace_hint(idle_.lower_bound(size), size, Idle{returned, ++returns_});
            idle_bytes_ += size;
            used_bytes_ -= size;
          }};
}

void BufferCache::set_limit(size_t bytes) { limit = bytes; }

void BufferCache::release_idle() {
  const std::lock_guard lock(mutex_);
  shrink_idle_to(0);
}

// The buffers that have been idle longest go first: their sizes are the likeliest to be out of use.
void BufferCache::shrink_idle_to(size_t bytes) {
  while (idle_bytes_ > bytes && !source_.keep_everything) {
    const auto victim =
        std::ranges::min_element(idle_, {}, [](const auto& entry) { return entry.second.since; });
    source_.release(victim->second.buffer);
    idle_bytes_ -= victim->first;
    idle_.erase(victim);
  }
}

}  // namespace srgrad
