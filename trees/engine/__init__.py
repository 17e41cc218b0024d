"""Compiled kernels: criteria, cut search, growth, pruning and traversal."""
