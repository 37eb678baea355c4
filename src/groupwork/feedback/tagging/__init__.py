"""What a comment is about, whether it asks for something, and whether it may be of concern."""
