"""Coding utterances: the ready coder, coders trained on a study, and their evaluation."""
