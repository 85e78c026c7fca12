find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE echelon_core ${CMOCKA_LIBRARY})
  add_test(NAME unit_${name} COMMAND ${name})
endforeach()

file(GLOB mocks CONFIGURE_DEPENDS mocks/*.c)
foreach(source ${mocks})
  get_filename_component(name ${source} NAME_WE)
  add_library(mock_${name} MODULE ${source})
  target_include_directories(mock_${name} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
  target_compile_definitions(mock_${name} PRIVATE _GNU_SOURCE CL_TARGET_OPENCL_VERSION=120)
  target_compile_options(mock_${name} PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all)
  target_link_libraries(mock_${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

foreach(name messages rates)
  add_executable(${name} bench/${name}.c)
  target_link_libraries(${name} PRIVATE echelon_core)
endforeach()

# The program with the manual's example of a new operation. Its catalog takes the place of the library's.
set(page ${PROJECT_SOURCE_DIR}/docs/adding-an-operation.md)
set(catalog ${PROJECT_SOURCE_DIR}/src/command/catalog.c)
add_custom_command(OUTPUT square.c catalog_with_square.c DEPENDS ${page} ${catalog} VERBATIM
  COMMAND sed -n "/^\\/\\* The operation `square`/,/run_square};/w square.c" ${page}
  COMMAND sed -n "s/X(convert)/& X(square)/; w catalog_with_square.c" ${catalog})
add_executable(echelon_with_square ${PROJECT_SOURCE_DIR}/src/app/main.c square.c catalog_with_square.c)
target_link_libraries(echelon_with_square PRIVATE echelon_core)

# Every build compiles the fuzz targets, so that they keep up; tests/fuzz/run links and runs them.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${fuzz_targets})
  get_filename_component(name ${source} NAME_WE)
  if(ECHELON_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE echelon_core)
endforeach()

# The tests build these against an installed copy. This gives the linter their compile commands.
file(GLOB library_users CONFIGURE_DEPENDS library/*.c ${PROJECT_SOURCE_DIR}/examples/*.c)
add_library(library_users OBJECT EXCLUDE_FROM_ALL ${library_users})
target_compile_definitions(library_users PRIVATE WITH_SCALAPACK)
target_link_libraries(library_users PRIVATE libechelon echelon_core)

# The first python3 on PATH is often a private one without the distribution's packages.
if(NOT ECHELON_TEST_PYTHON)
  string(REPLACE ":" ";" folders "$ENV{PATH}:/usr/bin")
  foreach(folder ${folders})
    execute_process(COMMAND ${folder}/python3 -c "import pytest, numpy, scipy, h5py"
                    RESULT_VARIABLE missing OUTPUT_QUIET ERROR_QUIET)
    if(missing EQUAL 0)
      set(ECHELON_TEST_PYTHON ${folder}/python3 CACHE FILEPATH "A Python with the tests' packages" FORCE)
      break()
    endif()
  endforeach()
endif()
if(NOT ECHELON_TEST_PYTHON)
  message(WARNING "No python3 has pytest, numpy, scipy and h5py, so the test `program` will fail. "
                  "Install them, set ECHELON_TEST_PYTHON, or configure with -DBUILD_TESTING=OFF.")
  set(ECHELON_TEST_PYTHON python3)
endif()

execute_process(COMMAND ${ECHELON_TEST_PYTHON} -c "import xdist" RESULT_VARIABLE missing OUTPUT_QUIET ERROR_QUIET)
if(missing EQUAL 0)
  set(workers -n auto --maxprocesses 16)
endif()
add_test(NAME compile_kernels COMMAND ${ECHELON_TEST_PYTHON} -m support.compile_kernels
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME program COMMAND ${ECHELON_TEST_PYTHON} -m pytest ${workers} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(program PROPERTIES DEPENDS compile_kernels)
set_tests_properties(compile_kernels program PROPERTIES TIMEOUT 3600 ENVIRONMENT
  "ECHELON=$<TARGET_FILE:echelon>;ECHELON_MPIRUN=${MPIEXEC_EXECUTABLE};PYTHONDONTWRITEBYTECODE=1")
