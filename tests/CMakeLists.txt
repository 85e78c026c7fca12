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
add_test(NAME program COMMAND ${ECHELON_TEST_PYTHON} -m pytest ${workers} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(program PROPERTIES TIMEOUT 3600 ENVIRONMENT
  "ECHELON=$<TARGET_FILE:echelon>;ECHELON_MPIRUN=${MPIEXEC_EXECUTABLE};PYTHONDONTWRITEBYTECODE=1")
