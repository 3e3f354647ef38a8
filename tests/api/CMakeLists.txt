# A user's project. install_test.sh builds it outside the checkout, against an installed Sluice.
cmake_minimum_required(VERSION 3.25)
project(sluice_user LANGUAGES CXX)
find_package(Sluice REQUIRED)

foreach(name IN ITEMS orders words training captures_reference)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Sluice::sluice)
endforeach()
