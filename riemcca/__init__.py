"""Canonical correlation analysis of data on curved spaces."""
