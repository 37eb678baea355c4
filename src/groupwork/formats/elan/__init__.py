"""ELAN's files, and how their tiers become a study's events."""
