"""Reflection, trials and the report."""
