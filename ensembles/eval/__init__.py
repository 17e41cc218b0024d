"""Comparing models by cross-validation: ``compare()`` and ``python -m ensembles.eval``."""
