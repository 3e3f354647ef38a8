"""The processes that run a client's Python functions beside a rank. The package is embedded in Sluice's server."""
