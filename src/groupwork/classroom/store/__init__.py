"""What the app keeps: the SQLite database, and a module for each kind of record in it."""
