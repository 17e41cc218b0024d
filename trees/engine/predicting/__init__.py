"""Sending rows through fitted trees."""
