"""Readers of survey exports and the pictures that they name."""
