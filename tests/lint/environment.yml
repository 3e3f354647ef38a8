# The linters that tests/lint/run uses.
name: sluice-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang-22
  - llvm-openmp
  - shellcheck
  - ruff
  - mypy
  - python=3.13
