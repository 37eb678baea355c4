"""The models that turn a task's timeline into a rating: the rubric's rule and the default fitted model."""
