# Compiler settings that every target shares, and the function that declares a library.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "srgrad needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name another in CXX, and configure a new build folder.")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # There are none, and scanning preprocesses each file twice.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Programs, libraries and back-end modules lie side by side, so the folder can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# One search path, relative to each file, serves there and in an installed tree. A tarball has the libraries
# that srgrad needs in lib/srgrad, and only the older kind of ELF search path also covers what those need.
include(GNUInstallDirs)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
  add_link_options(LINKER:--disable-new-dtags)
endif()
set(CMAKE_INSTALL_RPATH ${origin} ${origin}/srgrad)
set(command_rpath ${origin} ${origin}/${to_libraries} ${origin}/${to_libraries}/srgrad)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

set(instruction_set -march=${SRGRAD_ARCH})
if(SRGRAD_ARCH STREQUAL native AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch)64")
  set(instruction_set -mcpu=native)
endif()
set(cxx_options ${instruction_set} -Wall -Wextra -Wno-missing-field-initializers -fno-math-errno)
if(SRGRAD_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND cxx_options ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

find_package(fmt REQUIRED)

# srgrad_find_library(NAME HEADER) defines found::NAME, for a library without a usable CMake package.
function(srgrad_find_library name header)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(found::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(found::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# srgrad_library(NAME) builds srgrad::NAME from every .cpp file under the current folder. The libraries are
# shared: modules that are loaded at run time call into them, and their users need none of what they link.
function(srgrad_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/cli/[^/]*$")
  add_library(srgrad_${name} SHARED ${sources})
  add_library(srgrad::${name} ALIAS srgrad_${name})
  set_target_properties(srgrad_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(srgrad_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/srgrad>)
  target_compile_features(srgrad_${name} PUBLIC cxx_std_23)
endfunction()
