// Memory, and the two kernels that make training batches.
#include "tensor/cpu/backend.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "tensor/counter_random.h"
#include "tensor/cpu/parallel.h"

namespace srgrad::cpu {
namespace {

void* allocate_from_system(size_t bytes) {
  // A system that overcommits would grant more than it has, and kill the process later.
  static const size_t page = sysconf(_SC_PAGESIZE);
  static const size_t installed = sysconf(_SC_PHYS_PAGES) * page;
  if (bytes > installed) return nullptr;
  // Huge pages make the first touch cheaper, and every later one lighter on the TLB. Only aligned ones exist.
  constexpr size_t huge_page = size_t{2} << 20;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= huge_page ? huge_page : cache_line, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace

CpuBackend::CpuBackend() : cache_({allocate_from_system, [](void* memory) { std::free(memory); }}) {}

std::shared_ptr<void> CpuBackend::allocate(size_t bytes) {
  std::shared_ptr<void> memory = cache_.allocate(bytes + cache_line);
  SRGRAD_REQUIRE(memory != nullptr, "cpu: out of memory: cannot allocate {} MB more", bytes >> 20);
  return memory;
}

void CpuBackend::cut_patches(const Tensor& out, const Tensor& pixels, const Tensor& placements) {
  const auto* bytes = pixels.data<std::uint8_t>();
  const auto* rows = placements.data<Index>();
  auto* patches = out.data<float>();
  const Index channels = out.size(1);
  const Index height = out.size(2);
  const Index width = out.size(3);
  parallel_for(out.size(0) * channels, height * width, [&](Index plane) {
    const Index* placement = rows + 3 * (plane / channels);
    const std::uint8_t* first = bytes + placement[0] + plane % channels;
    float* next = patches + plane * height * width;
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        *next++ = static_cast<float>(first[y * placement[1] + x * placement[2]]) / 255;
      }
    }
  });
}

void CpuBackend::fill_normal(const Tensor& out, const Tensor& keys) {
  constexpr Index cost = 20;
  const auto* key = keys.data<Index>();
  auto* values = out.data<float>();
  const Index length = out.size(1);
  parallel_for(out.count(), cost, [&](Index i) { values[i] = normal_at(key[i / length], i % length); });
}

}  // namespace srgrad::cpu
