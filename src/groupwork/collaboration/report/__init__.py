"""A study's report and its charts."""
