"""Gather and scatter, groups and edges: the operations on dense arrays."""
