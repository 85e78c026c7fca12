# A project of its own, against an installed echelon:
#     cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.18)
project(echelon_examples LANGUAGES C)

find_package(echelon 0.1 REQUIRED)

add_executable(solve solve.c)
target_link_libraries(solve PRIVATE echelon::echelon)

add_executable(block_cyclic block_cyclic.c)
target_link_libraries(block_cyclic PRIVATE echelon::echelon)
find_library(SCALAPACK_LIBRARY NAMES scalapack scalapack-openmpi)
if(SCALAPACK_LIBRARY)
  target_compile_definitions(block_cyclic PRIVATE WITH_SCALAPACK)
  target_link_libraries(block_cyclic PRIVATE ${SCALAPACK_LIBRARY})
endif()

if(TARGET echelon::scalapack)
  add_executable(relinked relinked.c)
  target_link_libraries(relinked PRIVATE echelon::scalapack)
endif()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(factor factor.f90)
  target_link_libraries(factor PRIVATE echelon::echelon)
endif()
