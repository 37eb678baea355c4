"""From classified windows to timed events, in a saved recording or live, and how good those events are."""
