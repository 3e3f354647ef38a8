# A user's project. The scripts here build it outside the checkout, against an installed Sluice or a fetched one.
cmake_minimum_required(VERSION 4.4)
project(sluice_user LANGUAGES CXX)

if(SLUICE_URL)
  include(FetchContent)
  FetchContent_Declare(Sluice GIT_REPOSITORY ${SLUICE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Sluice)
else()
  find_package(Sluice REQUIRED)
endif()

foreach(name IN ITEMS orders words training captures_reference)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Sluice::sluice)
endforeach()

if(TARGET Sluice::sql)
  add_executable(revenue revenue.cpp)
  target_link_libraries(revenue PRIVATE Sluice::sql)
endif()
