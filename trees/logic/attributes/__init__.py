"""Relational examples as columns: what can be computed, and how a search varies it."""
