cmake_minimum_required(VERSION 4.4)
project(srgrad VERSION 0.1.0 LANGUAGES CXX)

set(SRGRAD_ARCH native CACHE STRING "Instruction set of the whole build, as -march takes it")
option(SRGRAD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SRGRAD_TESTS "Build the tests and the lessons" ${PROJECT_IS_TOP_LEVEL})
option(SRGRAD_EMULATOR "Test the CUDA back end on the emulator" ON)

include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

# Includes run one way: sr -> nn -> autograd -> tensor <- cuda.
add_subdirectory(tensor)
add_subdirectory(autograd)
add_subdirectory(nn)
add_subdirectory(sr)
if(SRGRAD_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(mpi)

if(SRGRAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
