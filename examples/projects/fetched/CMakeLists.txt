# cmake -B build -DSRGRAD_URL=file:///PATH/TO/srgrad && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(enlarge CXX)

include(FetchContent)
FetchContent_Declare(srgrad GIT_REPOSITORY ${SRGRAD_URL} GIT_TAG origin/HEAD)
FetchContent_MakeAvailable(srgrad)

add_executable(enlarge enlarge.cpp)
target_link_libraries(enlarge PRIVATE srgrad::sr)
