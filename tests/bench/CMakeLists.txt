# The hand-written peer gets every advantage, so it is compiled for this very processor.
add_executable(handwritten-peer EXCLUDE_FROM_ALL handwritten.cpp handwritten_iterative.cpp)
target_compile_options(handwritten-peer PRIVATE -march=native -Wno-maybe-uninitialized) # a false alarm in Eigen
target_link_libraries(handwritten-peer PRIVATE sluice-private-dependencies)
