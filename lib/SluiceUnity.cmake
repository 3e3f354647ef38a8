# sluice_unite(TARGET SOURCE...) compiles the sources of each folder several at a time. Most of a small file's time goes
# into the headers and templates that it shares with its neighbours, so this takes a third of the time. In return, a
# name that is local to a file must not be that of another in its folder.
function(sluice_unite target)
  # Relocatable, so that a clone in another folder hits the same cache entries.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # One file's local names would otherwise count as global to the next.
  target_compile_options(${target} PRIVATE -Wno-shadow "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wshadow=local;-Wno-subobject-linkage>")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    # A macro that sets up a library must come before the library's first inclusion.
    file(STRINGS ${source} macros REGEX "^#define ")
    if(NOT macros)
      math(EXPR files_in_${folder} "${files_in_${folder}} + 1")
      math(EXPR group "(${files_in_${folder}} - 1) / 13")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${group})
    endif()
  endforeach()
endfunction()
