# What the tests check Sluice's files and answers against.
name: sluice-oracle
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - h5py
  - pillow
  - pyarrow
  - python-duckdb
