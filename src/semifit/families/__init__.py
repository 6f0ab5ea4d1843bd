"""Losses: links, variance functions, deviances and their derivatives."""
