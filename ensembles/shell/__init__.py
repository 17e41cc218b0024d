"""The commands ``python -m ensembles fit`` and ``predict``."""
