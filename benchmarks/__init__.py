"""Studies of level, power, replicability and speed. Run each as `python -m benchmarks.NAME`."""
