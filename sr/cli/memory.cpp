#include "sr/cli/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>

#include "tensor/buffer_cache.h"
#include "tensor/tensor.h"

namespace srgrad::cli {
namespace {

namespace fs = std::filesystem;

// The number that follows the word `key` in a file of the system's, or with no key the first.
std::optional<Index> number_in(const fs::path& path, const std::string& key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// Any of the control groups around the process may have a limit. Cached files give way, so they do not count.
Index room_in_container(Index room) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && !line.contains(":memory:")) continue;
    const fs::path root = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (fs::path group = fs::path(line.substr(line.find('/'))).relative_path();;
         group = group.parent_path()) {
      if (const auto limit =
              number_in(root / group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"))) {
        const auto used = number_in(root / group / "memory.stat", is_version_2 ? "anon" : "total_rss");
        room = std::min(room, *limit - used.value_or(0));
      }
      if (group.empty()) break;
    }
  }
  return room;
}

}  // namespace

Index parse_memory(const std::string& text) {
  double amount = 0;
  const char* const end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, amount).ptr, end);
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (unit.ends_with('B')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'I';
  const size_t letter =
      unit.size() == 1 || is_binary ? std::string_view("KMGT").find(unit[0]) : std::string::npos;
  const double bytes = unit.empty() ? amount : amount * std::pow(is_binary ? 1024 : 1000, letter + 1);
  SRGRAD_REQUIRE((unit.empty() || letter != std::string::npos) && bytes >= 1 && bytes <= 1e18,
                 "expected a size such as 200M or 1.5G, got '{}'", text);
  return static_cast<Index>(bytes);
}

std::string describe_memory(Index bytes) { return fmt::format("{}M", ceil_divide(bytes, 1'000'000)); }

Index available_memory() {
  const Index installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::optional<Index> kilobytes = number_in("/proc/meminfo", "MemAvailable:");
  Index room = room_in_container(kilobytes ? 1024 * *kilobytes : installed);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // These count addresses, and libraries and threads take many that they never touch.
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0)
      room = static_cast<Index>(std::min<rlim_t>(room, limit.rlim_cur / 3 * 2));
  }
  return room;
}

void limit_tensor_memory(Index bytes) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 128 << 10);  // Left to itself, malloc holds on to freed blocks of up to 32 MB.
#endif
  BufferCache::set_limit(std::max<Index>(bytes, 0));
  Tensor::empty({1});  // A cache heeds the limit at its next request.
}

}  // namespace srgrad::cli
