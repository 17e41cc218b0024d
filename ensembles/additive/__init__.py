"""Penalised logistic regression on smooth terms, levels and gaps."""
