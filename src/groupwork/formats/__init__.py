"""What several analyses read or write: tables, ELAN files, studies, and safe output."""
