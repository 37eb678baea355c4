"""Readers of wearables, skeleton trackers and field observations."""
