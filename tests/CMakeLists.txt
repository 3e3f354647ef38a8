add_subdirectory(bench)

find_package(Catch2 CONFIG QUIET)
find_package(nlohmann_json CONFIG QUIET)
if(NOT Catch2_FOUND OR NOT nlohmann_json_FOUND)
  message(NOTICE "Sluice: leaving out the tests, which need Catch2 (2.13 or 3) and nlohmann-json")
  return()
endif()

# Everything that `ctest` needs.
add_custom_target(sluice-tests)
add_dependencies(sluice-tests sluice-apps)

# sluice_test_program(NAME PATTERN...) builds the matching sources into one program.
function(sluice_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources} ${PROJECT_SOURCE_DIR}/tests/support/catch.hpp)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE -O1) # compiling them takes longer than running them
  target_link_libraries(${name} PRIVATE
    Sluice::sluice sluice-private-dependencies Catch2::Catch2 nlohmann_json::nlohmann_json)
  add_dependencies(sluice-tests ${name})
endfunction()

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH beside_checkout)
set(test_environment
  PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  SLUICE_MPI_HAS_ULFM=set:${SLUICE_MPI_HAS_ULFM}
  SLUICE_MPIRUN=set:${SLUICE_MPIRUN}
  SLUICE_SHARED_DATA=set:${beside_checkout}/shared/data)
if(SLUICE_SANITIZERS)
  list(APPEND test_environment
    "LSAN_OPTIONS=set:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/mpi_leaks.supp':print_suppressions=0"
    OMPI_MCA_memory=set:^patcher # it would overwrite the code of AddressSanitizer's own mmap hooks
    UCX_MEM_EVENTS=set:no
    SLUICE_SANITIZED=set:1
    UBSAN_OPTIONS=set:print_stacktrace=1)
endif()

# sluice_test(NAME SECONDS COMMAND...) runs with the built programs on PATH. Exit status 77 means "skipped".
function(sluice_test name seconds)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${seconds} SKIP_RETURN_CODE 77 ENVIRONMENT_MODIFICATION "${test_environment}")
endfunction()

set(unit_folders base serial storage shuffle io executor scheduler monitor)
list(TRANSFORM unit_folders APPEND /*_test.cpp OUTPUT_VARIABLE unit_patterns)
sluice_test_program(sluice-unit-tests ${unit_patterns} support/unit_main.cpp)
sluice_test(unit 600 sluice-unit-tests)

sluice_test_program(sluice-job-tests rdd/*_test.cpp ml/*_test.cpp graph/*_test.cpp support/job_main.cpp)
# It passes AVX-512's vectors between functions of its own, without AVX-512.
set_source_files_properties(ml/kernels_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
sluice_test(jobs/1x2 900 sluice run -n 1 --slots 2 sluice-job-tests "~[large]")
sluice_test(jobs/3x1 900 sluice run -n 3 --slots 1 sluice-job-tests "~[large]")
sluice_test(jobs/spill 900 sluice run -n 2 --slots 2 --memory 12M sluice-job-tests "[spill]")
if(SLUICE_SLOW_TESTS)
  sluice_test(jobs/large 900 sluice run -n 2 sluice-job-tests "[large]")
  set_tests_properties(jobs/large PROPERTIES RUN_SERIAL ON)
endif()

sluice_test_program(sluice-scenarios apps/*_scenarios.cpp support/scenario_main.cpp)
sluice_test_program(sluice-simulation apps/simulation.cpp)
sluice_test_program(sluice-scale scale/*.cpp)
target_compile_options(sluice-scale PRIVATE -O3) # it is a benchmark too

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} apps/*_test.sh launch/*_test.sh lint/*_test.sh
  slurm/*_test.sh)
if(TARGET Sluice::sql)
  sluice_test_program(sluice-sql-tests sql/*_test.cpp streaming/*_test.cpp support/job_main.cpp)
  target_link_libraries(sluice-sql-tests PRIVATE Sluice::sql sluice-sql-dependencies)
  target_compile_options(sluice-sql-tests PRIVATE -O0) # the library does the work
  target_compile_definitions(sluice-sql-tests PRIVATE SLUICE_DOCS="${PROJECT_SOURCE_DIR}/docs")
  sluice_test_program(sluice-stream-scenarios streaming/*_scenarios.cpp support/scenario_main.cpp)
  target_link_libraries(sluice-stream-scenarios PRIVATE Sluice::sql)
  target_compile_options(sluice-stream-scenarios PRIVATE -O0)
  sluice_test(sql/1x2 600 sluice run -n 1 --slots 2 sluice-sql-tests)
  sluice_test(sql/3x1 600 sluice run -n 3 --slots 1 sluice-sql-tests)

  file(GLOB sql_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sql/*_test.sh streaming/*_test.sh)
  list(APPEND scripts ${sql_scripts})
  file(GLOB sql_programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sql/*_test.py sql/random_plans.py)
  foreach(program IN LISTS sql_programs)
    string(REGEX REPLACE "(_test)?\\.py$" "" name ${program})
    sluice_test(${name} 600 ${CMAKE_CURRENT_SOURCE_DIR}/oracle/python ${CMAKE_CURRENT_SOURCE_DIR}/${program})
  endforeach()
endif()
if(TARGET sluice-connect)
  # Each starts the servers that it needs, and drives them with Apache's client.
  file(GLOB clients CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} connect/*_test.py streaming/*_test.py)
  foreach(program IN LISTS clients)
    string(REGEX REPLACE "_test\\.py$" "" name ${program})
    sluice_test(${name} 600 ${CMAKE_CURRENT_SOURCE_DIR}/connect/python ${CMAKE_CURRENT_SOURCE_DIR}/${program})
  endforeach()
endif()
find_library(UTF8PROC_LIBRARY utf8proc)
if(SLUICE_SANITIZERS AND UTF8PROC_LIBRARY)
  # Sanitising all of SQL would take too long. Its parser, which reads any text at all, needs little of the rest.
  set(sql ${PROJECT_SOURCE_DIR}/lib/sluice/sql)
  file(GLOB parser_sources CONFIGURE_DEPENDS ${sql}/parser/*.cpp ${sql}/types/*.cpp)
  sluice_test_program(sluice-parse sql/parse_main.cpp ${parser_sources} ${sql}/plan/syntax.cpp ${sql}/sources/options.cpp)
  target_link_libraries(sluice-parse PRIVATE ${UTF8PROC_LIBRARY})
  target_compile_options(sluice-parse PRIVATE -O0)
  sluice_unite(sluice-parse ${parser_sources})
  sluice_test(sql/fuzz 600 ${CMAKE_CURRENT_SOURCE_DIR}/oracle/python ${CMAKE_CURRENT_SOURCE_DIR}/sql/fuzz_test.py 50000)
endif()
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "_test\\.sh$" "" name ${script})
  sluice_test(${name} 600 bash ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()

# A sanitised library links only into sanitised programs, so there is no point in installing one.
if(NOT SLUICE_SANITIZERS)
  set(user_options -G ${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  if(SLUICE_CCACHE)
    list(APPEND user_options -DCMAKE_CXX_COMPILER_LAUNCHER=${SLUICE_CCACHE})
  endif()
  sluice_test(api 900 bash ${CMAKE_CURRENT_SOURCE_DIR}/api/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${user_options})
  if(SLUICE_FETCH_TEST)
    sluice_test(api/fetch 1800 bash ${CMAKE_CURRENT_SOURCE_DIR}/api/fetch_test.sh ${CMAKE_COMMAND} ${user_options})
    set_tests_properties(api/fetch PROPERTIES RUN_SERIAL ON)
  endif()
endif()

if(SLUICE_SLOW_TESTS)
  add_subdirectory(docs)
endif()
