"""Studies of level, power, replicability and speed. `python -m benchmarks` lists them."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
