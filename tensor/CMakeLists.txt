find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)
srgrad_find_library(fftw3 fftw3.h)
srgrad_find_library(fftw3f fftw3.h)
srgrad_find_library(zip zip.h)

srgrad_library(tensor)
target_link_libraries(srgrad_tensor PUBLIC fmt::fmt
                      PRIVATE Eigen3::Eigen OpenMP::OpenMP_CXX found::fftw3 found::fftw3f found::zip
                              nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(srgrad_tensor PRIVATE EIGEN_DONT_PARALLELIZE)

# Nothing reads the floating-point exception flags, and saying so lets loops with a choice in them vectorise.
set(kernel_options -fno-trapping-math -fno-semantic-interposition)
# Clang would warn that a functor which calls the C library stays scalar.
list(APPEND kernel_options $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
if(NOT SRGRAD_SANITIZE)
  list(APPEND kernel_options $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
file(GLOB kernels cpu/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${kernel_options}")
