find_package(CLI11 2.1 CONFIG REQUIRED GLOBAL)

# Everything that `cmake --install` needs.
add_custom_target(sluice-apps)

add_subdirectory(sluice)

# Each source file here is an application, and so is each of these folders.
file(GLOB applications CONFIGURE_DEPENDS *.cpp bench doctor particles train)
if(TARGET Sluice::sql)
  list(APPEND applications sql follow)
endif()
if(TARGET sluice-connect-library)
  list(APPEND applications connect)
endif()
foreach(application IN LISTS applications)
  cmake_path(GET application STEM name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}.cpp ${name}/*.cpp)
  if(NOT TARGET Sluice::sql)
    list(FILTER sources EXCLUDE REGEX /bench/queries.cpp$)
  endif()
  add_executable(sluice-${name} ${sources})
  target_link_libraries(sluice-${name} PRIVATE Sluice::sluice CLI11::CLI11 fmt::fmt)
  target_compile_definitions(sluice-${name} PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
  add_dependencies(sluice-apps sluice-${name})
  install(TARGETS sluice-${name})
endforeach()

target_link_libraries(sluice-doctor PRIVATE sluice-private-dependencies)

if(TARGET Sluice::sql)
  target_link_libraries(sluice-bench PRIVATE Sluice::sql)
  target_link_libraries(sluice-follow PRIVATE Sluice::sql)
  target_link_libraries(sluice-sql PRIVATE Sluice::sql nlohmann_json::nlohmann_json ${EDIT_LIBRARY})
  target_compile_options(sluice-sql PRIVATE -O1)
endif()

if(TARGET sluice-connect-library)
  add_custom_command(OUTPUT startup.zip DEPENDS connect/sitecustomize.py WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/connect
    COMMAND ${CMAKE_COMMAND} -E tar cf ${CMAKE_CURRENT_BINARY_DIR}/startup.zip --format=zip --mtime=2000-01-01 sitecustomize.py)
  set_source_files_properties(connect/startup.c PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/startup.zip COMPILE_OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
  target_sources(sluice-connect PRIVATE connect/startup.c)
  target_compile_features(sluice-connect PRIVATE c_std_23)
  target_compile_options(sluice-connect PRIVATE -O1)
  target_link_libraries(sluice-connect PRIVATE sluice-connect-library)
endif()

find_package(PNG REQUIRED)
target_link_libraries(sluice-particles PRIVATE PNG::PNG)
