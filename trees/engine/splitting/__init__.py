"""Criteria, and the two searches for a node's split."""
