"""Facts in, from DataFrames, TOML and ACE files; trees out, as text, Prolog and stored state."""
