#include "cuda/gpu.h"

#include <limits>

namespace srgrad::cuda {

void fail_out_of_memory(std::string_view action) {
  fail("cuda: out of GPU memory while {}; lower --batch or --patch, use a smaller image, or use --device cpu",
       action);
}

void check(cudaError_t status, std::string_view action) {
  if (status == cudaErrorMemoryAllocation) fail_out_of_memory(action);
  SRGRAD_REQUIRE(status == cudaSuccess, "cuda: {} failed: {}", action, cudaGetErrorString(status));
}

Gpu::Gpu(int index) : index_(index) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  SRGRAD_REQUIRE(status == cudaSuccess, "device cuda: no usable GPU or driver ({})",
                 cudaGetErrorString(status));
  SRGRAD_REQUIRE(index < count, "device cuda:{}: expected a number below {}, this machine's count of GPUs",
                 index, count);
  check(cudaGetDeviceProperties(&properties_, index), "reading the GPU's properties");
  SRGRAD_REQUIRE(properties_.major >= 8, "device cuda:{}: expected compute capability 8.0 or more, got {}.{}",
                 index, properties_.major, properties_.minor);
  check(cudaSetDevice(index), "selecting the GPU");
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
}

cudaStream_t Gpu::stream() const {
  check(cudaSetDevice(index_), "selecting the GPU");
  return stream_;
}

cudaLaunchConfig_t Gpu::configure(const void* kernel, const Grid& grid) const {
  SRGRAD_REQUIRE(grid.blocks <= std::numeric_limits<int>::max(),
                 "cuda: a tensor is too large; lower the image size or --batch");
  cudaLaunchConfig_t config{};
  config.stream = stream();
  config.gridDim = dim3(grid.blocks, grid.layers);
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  if (constexpr Index allowed_unasked = 48 << 10; grid.shared_bytes > allowed_unasked) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(properties_.sharedMemPerBlockOptin)),
          "reserving shared memory");
  }
  // See ptx::follow_previous_kernel, which waits only in code built for this very architecture.
  static cudaLaunchAttribute start_early = [] {
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    return attribute;
  }();
  config.attrs = &start_early;
#ifndef SRGRAD_NO_HOPPER_CODE
  config.numAttrs = properties_.major == 9 ? 1 : 0;
#endif
  return config;
}

Index Gpu::resident_blocks(const void* kernel, const Grid& grid) const {
  const cudaLaunchConfig_t config = configure(kernel, grid);
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, grid.threads, config.dynamicSmemBytes),
        "reading a kernel's occupancy");
  return Index{blocks} * multiprocessors();
}

}  // namespace srgrad::cuda
