# The markers are those of LIKWID 5, which has every macro of the versions before it.
set(PACKAGE_VERSION 5)
if(NOT PACKAGE_FIND_VERSION_MAJOR GREATER 5)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
