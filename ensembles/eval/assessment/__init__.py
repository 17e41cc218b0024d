"""What held-out predictions say of a model, with intervals: for ``compare`` and ``validate``."""
