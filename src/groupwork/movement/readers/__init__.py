"""Readers of phones' acceleration."""
