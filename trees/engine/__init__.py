"""Compiled kernels by job, and the code that allocates for them and calls them."""
