"""A model's draft codes: as events, as ELAN files to correct, and confirmed by a person."""
