"""Spline bases and their penalties. Arrays only."""
