# The hand-written peer gets every advantage, so it is compiled for this very processor.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Boost CONFIG REQUIRED)
add_executable(handwritten-peer EXCLUDE_FROM_ALL handwritten.cpp)
target_compile_options(handwritten-peer PRIVATE -march=native)
target_link_libraries(handwritten-peer PRIVATE Boost::headers OpenMP::OpenMP_CXX)
