"""The official scores of benchmarks. Each has a file, and its quirks never leave that file."""
