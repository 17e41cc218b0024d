"""The stored facts, and the solutions of a conjunction on them for all examples at once."""
