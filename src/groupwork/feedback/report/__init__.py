"""The report for a course lead: what the comments add up to, and the page that shows it."""
