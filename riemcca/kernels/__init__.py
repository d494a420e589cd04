"""Numba functions on plain arrays. Samples lie along the last axis: ``(factors, entries, samples)``."""
