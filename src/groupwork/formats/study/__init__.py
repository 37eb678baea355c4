"""Reading and writing a study and its rubric, in every format that holds coded observations."""
