# libechelon_scalapack, where there is a shared ScaLAPACK to pass calls on to.
option(ECHELON_SCALAPACK "Build libechelon_scalapack.so if ScaLAPACK is found" ON)
if(NOT ECHELON_SCALAPACK OR SKBUILD)
  return()
endif()

# Debian has one for each MPI, and it must be the one that the library is built with.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${MPI_C_INCLUDE_DIRS})
set(CMAKE_REQUIRED_LIBRARIES ${MPI_C_LIBRARIES})
set(CMAKE_REQUIRED_QUIET ON)
check_symbol_exists(OPEN_MPI mpi.h ECHELON_HAS_OPEN_MPI)
unset(CMAKE_REQUIRED_INCLUDES)
unset(CMAKE_REQUIRED_LIBRARIES)
unset(CMAKE_REQUIRED_QUIET)
if(ECHELON_HAS_OPEN_MPI)
  set(flavour openmpi)
else()
  set(flavour mpich)
endif()
find_library(SCALAPACK_LIBRARY NAMES libscalapack-${flavour}.so libscalapack.so NAMES_PER_DIR
             DOC "A shared ScaLAPACK, with BLACS")
if(NOT SCALAPACK_LIBRARY)
  message(STATUS "No shared ScaLAPACK was found, so libechelon_scalapack.so is left out")
  return()
endif()

set(scalapack_target echelon_scalapack)
file(GLOB scalapack_sources CONFIGURE_DEPENDS src/scalapack/*.c)
add_library(echelon_scalapack SHARED ${scalapack_sources})
add_library(echelon::scalapack ALIAS echelon_scalapack)
set_target_properties(echelon_scalapack PROPERTIES
  EXPORT_NAME scalapack SOVERSION 0 C_VISIBILITY_PRESET hidden
  BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
# Of the core it takes only base/.
target_link_libraries(echelon_scalapack PRIVATE libechelon echelon_core ${CMAKE_DL_LIBS}
                      PUBLIC ${SCALAPACK_LIBRARY} INTERFACE ${MPI_C_LIBRARIES})
target_include_directories(echelon_scalapack SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
# MPI keeps pointers to its functions, so it is never unloaded.
target_link_options(echelon_scalapack PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

install(TARGETS echelon_scalapack EXPORT echelon)
configure_file(cmake/echelon-scalapack.pc.in echelon-scalapack.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/echelon-scalapack.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
