# What Sluice and its tests are built with. launch/env creates it on first use.
name: sluice
channels:
  - conda-forge
  - nodefaults
dependencies:
  # These give plain gcc, g++ and ar that know the environment's folders, so that no activation script is needed.
  - gcc=16
  - gxx=16
  - conda-gcc-specs
  - binutils
  - cmake>=4.4
  - ninja
  - make
  - ccache
  - openmpi=5.0
  - hdf5=2.1=mpi_openmpi*
  - libboost-devel=1.91
  - eigen=5
  - fmt
  - cli11
  - nlohmann_json
  - xxhash
  - libdeflate
  - libpng
  - zlib
  - zstd
  - catch2=3
  # For DataFrames and SQL. No later Arrow installs beside HDF5 2, as the two want different AWS libraries.
  - libarrow=24
  - libparquet=24
  - re2
  - simdjson
  - libutf8proc
  - openssl
  - libedit
  - tzdata
  # For Spark Connect. Arrow brings both along in any case.
  - libgrpc
  - libprotobuf
