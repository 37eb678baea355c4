"""Body movements recognised from a phone's acceleration.

`readers` gives a recording as a signal, `windows` cuts it up, `methods` classifies each window, and `events`
joins the windows into timed movements.
"""

# These defaults stand here so that the command line can show them without importing numpy.
SEGMENT_S = 6.0
"""Labelled recordings give one training window for each segment of this length."""
FALSE_PER_HOUR = 10.0
"""The rate of false events for which a model's threshold is set."""
CONFIDENCE = 0.8
"""The least probability that counts, for a model that has no threshold from held-out people."""
