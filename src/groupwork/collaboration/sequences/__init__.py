"""What follows what in a group: transitions between codes, and codes that occur close together."""
