"""The page frame and chart style that every report shares."""
