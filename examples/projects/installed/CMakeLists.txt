# cmake -B build -DCMAKE_PREFIX_PATH=WHERE_SRGRAD_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(enlarge CXX)

find_package(srgrad 0.1 REQUIRED)

add_executable(enlarge enlarge.cpp)
target_link_libraries(enlarge PRIVATE srgrad::sr)
