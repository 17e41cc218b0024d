"""Candidate tests, and the growing and pruning of a tree."""
