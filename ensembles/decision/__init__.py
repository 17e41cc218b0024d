"""From any ensemble's held-out predictions to its risks, and then to its threshold."""
