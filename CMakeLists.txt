cmake_minimum_required(VERSION 3.18)
project(echelon VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Dense linear algebra from file to file, on any OpenCL device, across MPI ranks")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(ECHELON_STRICT "Treat warnings in the source as errors" OFF)
include(cmake/platform.cmake)
include(CTest)

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenCL REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES lapacke openblas REQUIRED)
find_library(LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT VkFFT DOC "The folder that holds vkFFT.h" REQUIRED)

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS kernels/*)
add_custom_command(
  OUTPUT kernel_sources.c
  COMMAND ${CMAKE_COMMAND} -DKERNELS=${PROJECT_SOURCE_DIR}/kernels -DOUTPUT=kernel_sources.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake
  DEPENDS ${kernel_files} cmake/embed_kernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/(app/main|(api|scalapack)/[^/]*)\\.c$")
add_library(echelon_core STATIC ${sources} kernel_sources.c)
set_target_properties(echelon_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(echelon_core PUBLIC src kernels)
target_include_directories(echelon_core SYSTEM PUBLIC
  ${HDF5_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIR} ${LAPACKE_INCLUDE_DIR} ${VKFFT_INCLUDE_DIR})
target_compile_definitions(echelon_core PUBLIC
  _GNU_SOURCE CL_TARGET_OPENCL_VERSION=120 ECHELON_VERSION="${PROJECT_VERSION}")
target_link_libraries(echelon_core PUBLIC
  MPI::MPI_C OpenCL::OpenCL ${HDF5_C_LIBRARIES} ZLIB::ZLIB Threads::Threads ${JANSSON_LIBRARY} ${LAPACKE_LIBRARY} m)

# VkFFT only writes kernel text. Optimising or instrumenting its 30,000 lines would take longer than all the rest.
set_source_files_properties(src/local/fourier/fft.c PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=undefined")

add_executable(echelon src/app/main.c)
target_link_libraries(echelon PRIVATE echelon_core)

add_executable(describe tools/describe.c)
target_link_libraries(describe PRIVATE echelon_core)

include(cmake/library.cmake)
include(cmake/scalapack.cmake)

foreach(target echelon_core libechelon ${scalapack_target} echelon describe)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes
                         -Wmissing-prototypes $<$<BOOL:${ECHELON_STRICT}>:-Werror>)
  # An enum is how C names an integer constant, and Clang's -Wconversion objects to one beside a double.
  target_compile_options(${target} PRIVATE $<$<C_COMPILER_ID:Clang,IntelLLVM>:-Wno-enum-float-conversion>)
endforeach()

include(cmake/optional_formats.cmake)
include(cmake/install.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
