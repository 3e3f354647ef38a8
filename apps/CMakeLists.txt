find_package(CLI11 2.1 CONFIG REQUIRED GLOBAL)

# Everything that `cmake --install` needs.
add_custom_target(sluice-apps)

add_subdirectory(sluice)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(sluice-${name} ${source})
  target_link_libraries(sluice-${name} PRIVATE Sluice::sluice CLI11::CLI11 fmt::fmt)
  target_compile_definitions(sluice-${name} PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
  add_dependencies(sluice-apps sluice-${name})
  install(TARGETS sluice-${name})
endforeach()
