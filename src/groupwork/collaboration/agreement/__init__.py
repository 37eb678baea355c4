"""Agreement between a study's coders."""
