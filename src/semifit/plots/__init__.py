"""Figures drawn from arrays. matplotlib loads when one is first drawn."""
