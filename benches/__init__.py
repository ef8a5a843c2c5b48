"""The benchmarks. README.md gives the method."""
