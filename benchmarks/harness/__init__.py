"""What the benchmarks share: processes, timing, the profiler and the tables."""
