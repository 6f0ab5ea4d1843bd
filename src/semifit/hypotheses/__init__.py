"""The public tests. Each states a null class, where to hunt, and the words of its summary."""
