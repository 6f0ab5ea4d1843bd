"""Figures drawn from arrays. Importing this package imports matplotlib."""
