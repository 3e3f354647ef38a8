# DataFrames, SQL and streams are a library of their own, so that the core needs none of this.
find_package(Arrow 24 CONFIG QUIET GLOBAL)
find_package(Parquet 24 CONFIG QUIET GLOBAL)
find_package(simdjson CONFIG QUIET GLOBAL)
find_package(re2 CONFIG QUIET GLOBAL)
find_package(OpenSSL QUIET COMPONENTS Crypto)
find_library(UTF8PROC_LIBRARY utf8proc)
find_library(EDIT_LIBRARY edit)
if(NOT (Arrow_FOUND AND Parquet_FOUND AND simdjson_FOUND AND re2_FOUND AND OpenSSL_FOUND AND UTF8PROC_LIBRARY AND EDIT_LIBRARY))
  message(NOTICE "Sluice: leaving out DataFrames and SQL, which need Arrow and Parquet 24, simdjson, RE2, OpenSSL, utf8proc and libedit")
  return()
endif()

add_library(sluice-sql-dependencies INTERFACE)
target_link_libraries(sluice-sql-dependencies INTERFACE sluice-private-dependencies nlohmann_json::nlohmann_json
  Arrow::arrow_shared Parquet::parquet_shared simdjson::simdjson re2::re2 OpenSSL::Crypto ${UTF8PROC_LIBRARY})

# Spark's last digits come out only if no multiplication is fused with an addition.
target_compile_options(sluice-sql-dependencies INTERFACE -ffp-contract=off)

# These folders run on the driver, once a query, and compile much sooner at -O1.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/lib/sluice/streaming/*.cpp)
set(planning ${sources})
list(FILTER planning INCLUDE REGEX "/sluice/(sql/(analyzer|api|optimizer|parser|plan|planner|session)|streaming/[a-z]*)/[^/]*$")
list(REMOVE_ITEM sources ${planning})
add_library(sluice-sql-planning OBJECT ${planning})
target_link_libraries(sluice-sql-planning PRIVATE Sluice::sluice sluice-sql-dependencies)
target_compile_options(sluice-sql-planning PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
sluice_unite(sluice-sql-planning ${planning})

add_library(sluice-sql-library STATIC ${sources} $<TARGET_OBJECTS:sluice-sql-planning>)
add_library(Sluice::sql ALIAS sluice-sql-library)
set_target_properties(sluice-sql-library PROPERTIES OUTPUT_NAME sluice-sql EXPORT_NAME sql)
target_link_libraries(sluice-sql-library PUBLIC sluice-library PRIVATE $<BUILD_INTERFACE:sluice-sql-dependencies>)
sluice_unite(sluice-sql-library ${sources})
install(TARGETS sluice-sql-library EXPORT SluiceTargets)

set(files ${OPENSSL_CRYPTO_LIBRARY} ${UTF8PROC_LIBRARY})
foreach(library IN ITEMS Parquet::parquet_shared Arrow::arrow_shared simdjson::simdjson re2::re2)
  get_target_property(file ${library} LOCATION)
  list(APPEND files ${file})
endforeach()
set(SLUICE_SQL_LINKED_FILES ${files} PARENT_SCOPE)
