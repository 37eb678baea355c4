"""The classifiers that name the movement in one window."""
