"""Ensembles of decision trees for rare events."""
