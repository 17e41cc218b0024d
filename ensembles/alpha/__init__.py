"""EAT and LEAT: a few alpha trees on the same rows."""
