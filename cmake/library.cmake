# libechelon, the files that find it, and the Python package around it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(libechelon SHARED ${api_sources})
add_library(echelon::echelon ALIAS libechelon)
set_target_properties(libechelon PROPERTIES
  OUTPUT_NAME echelon EXPORT_NAME echelon SOVERSION 0
  C_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(libechelon PRIVATE echelon_core)
# HDF5 and the OpenCL driver keep pointers to its functions, so it is never unloaded.
target_link_options(libechelon PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

# Its users get the MPI that it was built with, since no other would understand their communicators.
target_include_directories(libechelon PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/echelon>)
target_include_directories(libechelon SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
target_link_libraries(libechelon INTERFACE ${MPI_C_LIBRARIES})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/echelon)
install(TARGETS libechelon EXPORT echelon)
install(EXPORT echelon NAMESPACE echelon:: FILE echelon-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(echelon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/echelon-config-version.cmake DESTINATION ${package_folder})
install(FILES include/echelon.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# In a folder of its own: pkg-config leaves /usr/include out, and Fortran compilers do not search it.
install(FILES include/echelon.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/echelon)

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
list(JOIN mpi_flags " " mpi_flags)
list(JOIN MPI_C_LIBRARIES " " mpi_libraries)
configure_file(cmake/echelon.pc.in echelon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/echelon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(SKBUILD)
  install(TARGETS libechelon LIBRARY DESTINATION echelon COMPONENT python NAMELINK_SKIP EXCLUDE_FROM_ALL)
else()
  # PYTHONPATH=build/python then imports the package without installing it.
  file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/*.py python/*.typed)
  foreach(file ${python_files})
    get_filename_component(folder ${PROJECT_BINARY_DIR}/${file} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/${file} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/libechelon.so.0 ${PROJECT_BINARY_DIR}/python/echelon/libechelon.so.0 SYMBOLIC)
endif()
