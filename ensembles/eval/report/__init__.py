"""Presenting an evaluation: its statistics, tables, plots and page."""
