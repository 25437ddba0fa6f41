# Finds the CUDA Toolkit, if there is one, and states how device code is compiled.

include(CheckLanguage)
if(NOT DEFINED SRGRAD_CUDA AND NOT SRGRAD_SANITIZE)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(has_toolkit ON)
endif()
option(SRGRAD_CUDA "Build the CUDA back end" ${has_toolkit})

if(SRGRAD_CUDA)
  # sm_90a has Hopper's warpgroup instructions. GPUs newer than that compile the PTX of compute_80.
  set(SRGRAD_CUDA_TARGETS "arch=compute_80,code=[sm_80,compute_80];arch=compute_90a,code=sm_90a"
      CACHE STRING "nvcc's -gencode arguments")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20) # nvcc's newest, so the headers that kernels include keep to it too.
  set(CMAKE_CUDA_EXTENSIONS OFF)
  find_package(CUDAToolkit 12.3 REQUIRED)

  list(TRANSFORM SRGRAD_CUDA_TARGETS PREPEND "-gencode=" OUTPUT_VARIABLE cuda_options)
  # A register spill fails the build.
  list(APPEND cuda_options --expt-relaxed-constexpr -Xptxas=--warn-on-spills,--warning-as-error)
  add_library(srgrad_cuda_options INTERFACE)
  if(NOT SRGRAD_CUDA_TARGETS MATCHES "compute_90")
    target_compile_definitions(srgrad_cuda_options INTERFACE SRGRAD_NO_HOPPER_CODE)
  endif()
  target_compile_options(srgrad_cuda_options INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
  # fmt 9 turns constexpr off under nvcc, and then fails its own check of format strings.
  target_compile_definitions(srgrad_cuda_options INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
  target_link_libraries(srgrad_cuda_options INTERFACE CUDA::cudart_static)
endif()
