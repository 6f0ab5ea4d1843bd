"""What a fit minimises: families with their links, the quantile's loss and other convex ones."""
