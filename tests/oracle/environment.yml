# h5py, against which the tests check what Sluice reads and writes.
name: sluice-oracle
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - h5py
  - pillow
