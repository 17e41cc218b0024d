"""Rules, drawings, importances and contributions."""
