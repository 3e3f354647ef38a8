# The mpirun that belongs to the MPI we link is the one beside its compiler wrapper.
cmake_path(GET MPI_CXX_COMPILER PARENT_PATH mpi_programs)
find_program(SLUICE_MPIRUN NAMES mpirun${MPI_EXECUTABLE_SUFFIX} mpiexec${MPI_EXECUTABLE_SUFFIX} NAMES_PER_DIR HINTS ${mpi_programs} NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH
  DOC "What `sluice run` starts ranks with")
if(NOT SLUICE_MPIRUN)
  set(SLUICE_MPIRUN mpirun)
endif()

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${MPI_CXX_INCLUDE_DIRS})
set(CMAKE_REQUIRED_DEFINITIONS -DOMPI_SKIP_MPICXX)
set(CMAKE_REQUIRED_LIBRARIES ${MPI_CXX_LIBRARIES})
check_cxx_symbol_exists(OMPI_HAVE_MPI_EXT_FTMPI "mpi.h;mpi-ext.h" SLUICE_MPI_HAS_ULFM)
check_cxx_symbol_exists(OPEN_MPI mpi.h SLUICE_MPI_IS_OPEN_MPI)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sluice ${sources} ${PROJECT_SOURCE_DIR}/lib/sluice/io/descriptor.cpp)
target_link_libraries(sluice PRIVATE sluice-base sluice-monitor CLI11::CLI11)
target_compile_definitions(sluice PRIVATE SLUICE_VERSION="${PROJECT_VERSION}" SLUICE_MPIRUN="${SLUICE_MPIRUN}"
  SLUICE_MPI_HAS_ULFM=$<BOOL:${SLUICE_MPI_HAS_ULFM}> SLUICE_MPI_IS_OPEN_MPI=$<BOOL:${SLUICE_MPI_IS_OPEN_MPI}>)
target_compile_options(sluice PRIVATE -O1) # nothing here is hot, and CLI11 compiles much sooner
add_dependencies(sluice-apps sluice sluice-library)
install(TARGETS sluice)
