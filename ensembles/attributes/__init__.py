"""Constructed attributes, and the search for them."""
