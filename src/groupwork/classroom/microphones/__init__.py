"""A microphone on each table, and recordings added afterwards: from their sound to stored talk."""
