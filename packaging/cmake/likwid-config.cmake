# find_package(likwid), in any letter case, for projects that use LIKWID's markers. CMake finds it through the link
# that make install-likwid-aliases puts into share/likwid.
get_filename_component(_likwid_directory "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_likwid_directory "${_likwid_directory}" DIRECTORY)
include("${_likwid_directory}/numawiseConfig.cmake")

get_target_property(_likwid_include numawise::likwid INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(_likwid_library numawise::marker IMPORTED_LOCATION)
foreach(_likwid_name LIKWID Likwid likwid)
  set(${_likwid_name}_FOUND TRUE)
  set(${_likwid_name}_INCLUDE_DIR "${_likwid_include}")
  set(${_likwid_name}_INCLUDE_DIRS "${_likwid_include}")
  set(${_likwid_name}_LIBRARY "${_likwid_library}")
  set(${_likwid_name}_LIBRARIES "${_likwid_library}")
  get_filename_component(${_likwid_name}_LIBRARY_DIRS "${_likwid_library}" DIRECTORY)
endforeach()

foreach(_likwid_name likwid::likwid LIKWID::likwid LIKWID::LIKWID)
  if(NOT TARGET ${_likwid_name})
    add_library(${_likwid_name} INTERFACE IMPORTED)
    set_property(TARGET ${_likwid_name} PROPERTY INTERFACE_LINK_LIBRARIES numawise::likwid)
  endif()
  # A project that asks for the markers by name must not get macros that vanish.
  if(";${${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS};" MATCHES ";marker;")
    set_property(TARGET ${_likwid_name} APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS LIKWID_PERFMON)
  endif()
endforeach()

set(${CMAKE_FIND_PACKAGE_NAME}_marker_FOUND TRUE)
foreach(_likwid_name IN LISTS ${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS)
  if(${CMAKE_FIND_PACKAGE_NAME}_FIND_REQUIRED_${_likwid_name} AND NOT _likwid_name STREQUAL "marker")
    set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
    set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "numawise has LIKWID's component marker, but not ${_likwid_name}")
  endif()
endforeach()

foreach(_likwid_name directory include library)
  unset(_likwid_${_likwid_name})
endforeach()
