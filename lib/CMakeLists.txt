set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

set(HDF5_PREFER_PARALLEL ON)
set(HDF5_NO_FIND_PACKAGE_CONFIG_FILE ON) # HDF5's own packages name their targets differently in each version
# FindHDF5 asks h5pcc, which fails in a folder with a space in its path, and then searches, but not in Debian's place.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/hdf5/openmpi)
unset(HDF5_IS_PARALLEL CACHE) # that search warns of a conflict with its own last answer
find_package(HDF5 REQUIRED COMPONENTS C)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context serialization)
find_package(fmt 9 CONFIG REQUIRED GLOBAL)
find_package(Eigen3 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

include(SluiceUnity.cmake)

# What base/ uses.
add_library(sluice-base-dependencies INTERFACE)
target_include_directories(sluice-base-dependencies INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(sluice-base-dependencies SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(sluice-base-dependencies INTERFACE Boost::headers fmt::fmt OpenMP::OpenMP_CXX Threads::Threads)
target_link_options(sluice-base-dependencies INTERFACE LINKER:--as-needed)

# What the library's sources and its tests use, and its headers do not.
add_library(sluice-private-dependencies INTERFACE)
target_include_directories(sluice-private-dependencies SYSTEM INTERFACE ${DEFLATE_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_link_libraries(sluice-private-dependencies INTERFACE
  sluice-base-dependencies Boost::context Eigen3::Eigen HDF5::HDF5 MPI::MPI_CXX ZLIB::ZLIB ${DEFLATE_LIBRARY} ${ZSTD_LIBRARY})

# base/ is also an archive of its own for the `sluice` command, which starts quickly by loading neither MPI nor HDF5.
file(GLOB base_sources CONFIGURE_DEPENDS sluice/base/*.cpp)
add_library(sluice-base STATIC ${base_sources})
target_link_libraries(sluice-base PUBLIC sluice-base-dependencies)

add_subdirectory(sluice/monitor)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS sluice/*.cpp)
list(FILTER sources EXCLUDE REGEX "/sluice/(monitor/[^/]*$|sql/|streaming/|connect/)")
list(REMOVE_ITEM sources ${base_sources})
add_library(sluice-library STATIC ${sources} $<TARGET_OBJECTS:sluice-base> $<TARGET_OBJECTS:sluice-monitor>)
add_library(Sluice::sluice ALIAS sluice-library)
set_target_properties(sluice-library PROPERTIES OUTPUT_NAME sluice EXPORT_NAME sluice)
target_compile_features(sluice-library PUBLIC cxx_std_23)
target_include_directories(sluice-library PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(sluice-library
  PUBLIC Boost::headers Boost::serialization OpenMP::OpenMP_CXX Threads::Threads
  PRIVATE $<BUILD_INTERFACE:sluice-private-dependencies>)
# A program that reads no HDF5 file then does not load HDF5.
target_link_options(sluice-library INTERFACE LINKER:--as-needed)

# Never base/, or the command would load OpenMP. With io/ and rdd/, every program loads HDF5.
if(NOT SLUICE_UNITY)
  list(FILTER sources EXCLUDE REGEX "/sluice/(io|rdd|rdd/ops)/[^/]*$")
endif()
sluice_unite(sluice-library ${sources})
if(SLUICE_SQL)
  add_subdirectory(sluice/sql)
endif()
if(TARGET Sluice::sql)
  add_subdirectory(sluice/connect)
endif()

# MPI's and HDF5's builds are not interchangeable, so the installed package names the very files that it was compiled
# against, where a second search might find others.
set(SLUICE_LINKED_FILES ${HDF5_C_LIBRARIES} ${MPI_CXX_LIBRARIES} ${ZLIB_LIBRARIES} ${DEFLATE_LIBRARY} ${ZSTD_LIBRARY})

string(REGEX MATCH "^[0-9]+" SLUICE_COMPILER_MAJOR "${CMAKE_CXX_COMPILER_VERSION}")

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Sluice)
configure_file(SluiceConfig.cmake.in SluiceConfig.cmake @ONLY)
write_basic_package_version_file(SluiceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS sluice-library EXPORT SluiceTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY sluice TYPE INCLUDE FILES_MATCHING PATTERN *.hpp PATTERN page EXCLUDE)
install(EXPORT SluiceTargets NAMESPACE Sluice:: DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SluiceConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/SluiceConfigVersion.cmake
  SluiceOptimise.cmake DESTINATION ${package_folder})
