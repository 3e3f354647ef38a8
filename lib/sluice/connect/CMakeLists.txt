# The Spark Connect server. The protocol's definition comes out of a jar in the pyspark package.
file(GLOB jars $ENV{SLUICE_PYSPARK}/jars/spark-connect_*.jar)
find_package(Protobuf CONFIG QUIET)
find_package(gRPC CONFIG QUIET)
if(NOT (jars AND gRPC_FOUND))
  message(STATUS "Sluice: leaving out Spark Connect, which needs gRPC, and SLUICE_PYSPARK to name the pyspark package")
  return()
endif()

file(ARCHIVE_EXTRACT INPUT ${jars} DESTINATION jar PATTERNS spark/connect/*.proto google/rpc/*.proto)
add_custom_command(OUTPUT descriptors.pb DEPENDS ${jars} VERBATIM
  COMMAND protobuf::protoc -Ijar --include_imports --descriptor_set_out=descriptors.pb
    spark/connect/base.proto google/rpc/status.proto google/rpc/error_details.proto)
set_source_files_properties(protocol/descriptors.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/descriptors.pb COMPILE_OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR})

# The Python workers' code is embedded too, so that nothing has to be installed for them.
file(GLOB worker CONFIGURE_DEPENDS python/sluice_worker/*.py)
add_custom_command(OUTPUT sluice_worker.zip DEPENDS ${worker} VERBATIM WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python
  COMMAND ${CMAKE_COMMAND} -E tar cf ${CMAKE_CURRENT_BINARY_DIR}/sluice_worker.zip --format=zip --mtime=2000-01-01 ${worker})
set_source_files_properties(python/worker_archive.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/sluice_worker.zip COMPILE_OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(sluice-connect-library STATIC ${sources} protocol/descriptors.c python/worker_archive.c)
target_link_libraries(sluice-connect-library PUBLIC Sluice::sql sluice-sql-dependencies PRIVATE gRPC::grpc++ protobuf::libprotobuf)
target_compile_features(sluice-connect-library PRIVATE c_std_23)
target_compile_options(sluice-connect-library PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>) # the SQL library does the work
sluice_unite(sluice-connect-library ${sources})
