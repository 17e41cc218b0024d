"""The metrics. A new one gets a name in ``names`` and a formula in ``scoring``."""
