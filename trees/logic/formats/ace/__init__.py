"""ACE/TILDE files: their Prolog syntax, their settings and their knowledge bases."""
