# What Sluice and its tests are built with. launch/env creates it on first use.
name: sluice
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=15
  - gxx_linux-64=15
  - cmake>=3.25
  - ninja
  - ccache
  - openmpi=5.0
  - hdf5=2.1=mpi_openmpi*
  - libboost-devel=1.91
  - fmt
  - cli11
  - nlohmann_json
  - xxhash
  - zlib
  - zstd
  - catch2=3
