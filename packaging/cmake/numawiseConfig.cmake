# find_package(numawise) gives numawise::numawise, numawise::marker, and numawise::likwid for LIKWID's markers.
get_filename_component(_numawise_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET numawise::numawise)
  add_library(numawise::numawise SHARED IMPORTED)
  set_target_properties(numawise::numawise PROPERTIES
    IMPORTED_LOCATION "${_numawise_prefix}/lib/libnumawise.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_numawise_prefix}/include")

  add_library(numawise::marker SHARED IMPORTED)
  set_target_properties(numawise::marker PROPERTIES
    IMPORTED_LOCATION "${_numawise_prefix}/lib/libnumawise-marker.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_numawise_prefix}/include")

  add_library(numawise::likwid INTERFACE IMPORTED)
  set_target_properties(numawise::likwid PROPERTIES
    INTERFACE_LINK_LIBRARIES numawise::marker
    INTERFACE_INCLUDE_DIRECTORIES "${_numawise_prefix}/include/numawise/likwid")
endif()

unset(_numawise_prefix)
