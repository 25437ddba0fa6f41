# cpack runs this on the staged tree. A .deb names the libraries that srgrad needs, and a tarball carries them.
# Those of the CUDA and MPI modules are left out of both, because srgrad runs without them.
cmake_policy(VERSION 4.4)

if(CPACK_SRGRAD_ARCH STREQUAL "native")
  message(FATAL_ERROR "This build suits only this machine's processor. For a package, configure one with "
                      "-DSRGRAD_ARCH=x86-64-v3, which runs on any with AVX2.")
endif()

set(tree ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(command ${tree}/${CPACK_SRGRAD_BINDIR}/srgrad)
set(libraries ${tree}/${CPACK_SRGRAD_LIBDIR})

function(name_dependencies)
  # dpkg-shlibdeps expects to run in a source package.
  set(scratch ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
  file(WRITE ${scratch}/debian/control "")
  execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0 -l${libraries} ${command}
                          ${libraries}/libsrgrad_tensor.so ${libraries}/libsrgrad_sr.so
                  WORKING_DIRECTORY ${scratch} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE
                  ERROR_VARIABLE complaints RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${complaints}")
  endif()
  string(REPLACE "shlibs:Depends=" "" found "${found}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "${found}" PARENT_SCOPE)
endfunction()

# The copyright notice of the Debian package that each file came from, and the name of that package's source.
function(copy_notices)
  set(notices ${tree}/${CPACK_SRGRAD_DOCDIR}/third-party)
  file(COPY /usr/share/common-licenses DESTINATION ${notices})
  foreach(file ${ARGN})
    file(REAL_PATH ${file} file)
    string(REGEX REPLACE "^/usr/" "/" file ${file}) # dpkg may know it with or without /usr.
    execute_process(COMMAND dpkg-query --search *${file} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(NOT owner) # As is the OpenMP library of a GCC that is newer than the system's.
      message(WARNING "No package owns ${file}. Before passing the tarball on, add that library's notice.")
      continue()
    endif()
    string(REGEX MATCH "^([^:]+)(:[^: ]+)?" owner "${owner}")
    file(COPY_FILE /usr/share/doc/${CMAKE_MATCH_1}/copyright ${notices}/${CMAKE_MATCH_1})
    execute_process(COMMAND dpkg-query --show [[--showformat=${source:Package} ${source:Version}\n]] ${owner}
                    OUTPUT_VARIABLE source)
    cmake_path(GET file FILENAME name)
    file(APPEND ${notices}/sources.txt "${name}: ${source}")
  endforeach()
endfunction()

function(carry_dependencies)
  # Every Linux has the C and C++ run-time libraries, and a GPU's driver needs that machine's own.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${command} RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|resolv|rt|gcc_s|stdc\\+\\+)\\.so")
  list(FILTER needed EXCLUDE REGEX "/libsrgrad_[a-z]+\\.so$")
  file(COPY ${needed} DESTINATION ${libraries}/srgrad FOLLOW_SYMLINK_CHAIN)
  if(EXISTS /usr/share/common-licenses)
    copy_notices(${needed})
  else()
    message(WARNING "Before passing the tarball on, add the GPL and the notices of the libraries in lib/srgrad.")
  endif()
endfunction()

if(CPACK_GENERATOR STREQUAL "DEB")
  name_dependencies()
elseif(CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
  carry_dependencies()
endif()
