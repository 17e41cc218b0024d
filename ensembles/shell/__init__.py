"""The commands ``python -m ensembles fit``, ``predict`` and ``validate``."""
