# Checks that includes run one way: sr -> nn -> autograd -> tensor <- cuda.
#
#   cmake -P tests/layering.cmake

cmake_minimum_required(VERSION 4.4)
if(NOT DEFINED ROOT)
  get_filename_component(ROOT ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
endif()

# The folders that each one may include from.
set(tensor tensor)
set(autograd autograd ${tensor})
set(nn nn ${autograd})
set(sr sr ${nn})
set(cuda cuda ${tensor})
set(mpi mpi ${nn})
set(layers tensor autograd nn sr cuda mpi)

foreach(layer IN LISTS layers)
  set(allowed ${${layer}})
  set(checked 0)
  file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/${layer}/*)
  list(FILTER sources INCLUDE REGEX "\\.(h|cpp|cc|cuh|cu)$")
  foreach(source IN LISTS sources)
    file(STRINGS ${ROOT}/${source} lines REGEX "^[ \t]*#[ \t]*include")
    foreach(line IN LISTS lines)
      if(NOT line MATCHES "include[ \t]*([<\"])([^>\"]+)")
        continue()
      endif()
      set(bracket ${CMAKE_MATCH_1})
      set(header ${CMAKE_MATCH_2})
      if(bracket STREQUAL "<" AND NOT EXISTS ${ROOT}/${header})
        continue() # Another project's.
      endif()
      # Ours are named from the root, so the first folder of the path is the layer.
      string(REGEX REPLACE "/.*" "" folder ${header})
      if(NOT folder IN_LIST allowed OR header MATCHES "\\.\\.")
        list(JOIN allowed "/, " folders)
        message(SEND_ERROR "${source} includes ${header}, but may only include from ${folders}/")
      endif()
      math(EXPR checked "${checked} + 1")
    endforeach()
  endforeach()
  if(checked EQUAL 0)
    message(SEND_ERROR "Found no includes in ${ROOT}/${layer}")
  endif()
  message(STATUS "${layer}: ${checked} includes")
endforeach()
