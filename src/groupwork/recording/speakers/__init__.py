"""Whose voice each segment is: clustering, leaving out other tables, and naming."""
