"""What was said: Whisper's words, and the turn that each belongs to."""
