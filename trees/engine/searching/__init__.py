"""The genetic search for attribute subsets."""
