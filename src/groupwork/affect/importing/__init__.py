"""From raw sensor files and observers' files to an affect folder, on one clock for each session."""
