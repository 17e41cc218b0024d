"""Relational examples as one table."""
