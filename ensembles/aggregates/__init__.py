"""Logs, linked tables and knowledge bases as one table, and the search for its columns."""
