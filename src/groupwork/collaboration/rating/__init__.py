"""Applying a model to a study: each task's rating, its explanation, and the students' cards."""
