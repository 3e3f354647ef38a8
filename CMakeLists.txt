cmake_minimum_required(VERSION 3.25)
project(Sluice VERSION 0.1.0 DESCRIPTION "Spark's model as one native MPI program" LANGUAGES C CXX)

option(SLUICE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)

add_subdirectory(lib)
add_subdirectory(apps)
if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
