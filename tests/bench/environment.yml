# The peers that tests/bench/compare times Sluice against, and what makes their inputs.
name: sluice-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pyspark=4.1.2
  - openjdk=21
  - python-duckdb
  - polars
  - numpy
  - pandas=2
  - h5py
  - pyarrow
  - scikit-learn
  - networkx
  # For Spark Connect's client, through which Sail is timed.
  - grpcio
  - grpcio-status
  - googleapis-common-protos
  - zstandard
