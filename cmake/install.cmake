include(GNUInstallDirs)

add_custom_command(OUTPUT echelon.1 echelon.bash COMMAND describe echelon.1 echelon.bash DEPENDS describe)
add_custom_target(manual ALL DEPENDS echelon.1 echelon.bash)

# Libraries from environment modules are then found without loading the modules again.
set_target_properties(echelon PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS echelon)
install(FILES ${PROJECT_BINARY_DIR}/echelon.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/echelon.bash RENAME echelon
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY examples jobs inputs slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/echelon USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The echelon developers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Linear systems, least squares, eigenvalues, singular values, kriging,
products and the Fourier transform, on HDF5, MATLAB, Matrix Market, NumPy
and text files, from C and Fortran through libechelon, or under ScaLAPACK's
names through libechelon_scalapack.
Every result is checked before it is written.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What the linker cannot see: the launcher, and a driver behind the OpenCL loader.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenmpi-dev") # to link a program with the library
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, hdf5-tools")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
