"""Many sample splits: drawing them, running them, and turning them into one p-value."""
