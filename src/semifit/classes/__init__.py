"""Function classes: what a formula compiles to, and their fits and projections."""
