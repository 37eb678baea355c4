"""Comparing conditions, or before and after, with groups or whole classes as the units."""
