# Spark Connect's client. Its package also holds the protocol's definition, which the server is built from.
name: sluice-pyspark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pyspark=4.1.2
  - pandas=2 # the last that this PySpark supports
  - pyarrow
  - grpcio
  - grpcio-status
  - googleapis-common-protos
  - zstandard
