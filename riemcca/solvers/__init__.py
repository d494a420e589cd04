"""Solvers see centred views only, never a matrix or a rotation."""
