"""Speed and memory, as ratios to rivals measured in the same run. See docs/benchmarks.md."""
