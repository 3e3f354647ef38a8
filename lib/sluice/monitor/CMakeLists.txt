# monitor/ needs only base/, so the `sluice` command can link it for its reports.
find_package(nlohmann_json 3.11 CONFIG REQUIRED GLOBAL)

# The page's files become one string literal.
set(scripts page/elements.js page/timeline.js page/charts.js page/sections.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/report.html page/report.css ${scripts})
file(READ page/report.html page)
file(READ page/report.css page_style)
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(APPEND page_script "${text}\n")
endforeach()
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT report_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sluice-monitor STATIC ${sources})
target_include_directories(sluice-monitor PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sluice-monitor PUBLIC sluice-base PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(sluice-monitor PRIVATE -O1) # nothing here is hot, and Beast compiles much sooner
sluice_unite(sluice-monitor ${sources})
