# Checks docs/equations.md: for each link of the form [`NAME`](FILE), the file must contain the name.
#
#   cmake -P tests/equations.cmake

cmake_minimum_required(VERSION 4.4)
set(docs ${CMAKE_CURRENT_LIST_DIR}/../docs)
set(link "\\[`([^`]+)`\\]\\(([^)]+)\\)")

file(READ ${docs}/equations.md page)
string(REGEX MATCHALL "${link}" links "${page}")
if(NOT links)
  message(FATAL_ERROR "docs/equations.md names nothing")
endif()
foreach(entry IN LISTS links)
  string(REGEX MATCH "${link}" entry "${entry}")
  set(name "${CMAKE_MATCH_1}")
  set(source "${CMAKE_MATCH_2}")
  if(source MATCHES "^../(tests|examples)/")
    set(name "\"${name}") # The start of a test's name.
  endif()
  file(READ ${docs}/${source} text)
  string(FIND "${text}" "${name}" position)
  if(position EQUAL -1)
    message(SEND_ERROR "docs/equations.md has ${entry}, but that file has no such name")
  endif()
endforeach()
list(LENGTH links count)
message(STATUS "Checked ${count} names")
