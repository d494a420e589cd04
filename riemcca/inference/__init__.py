"""Permutation tests, the bootstrap, loadings and cross-validated comparison."""
