"""Readers of transcripts: subtitles, typed text, Word documents, tables and ELAN speech tiers."""
