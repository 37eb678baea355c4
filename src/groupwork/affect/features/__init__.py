"""From a session's signals to the features that the methods classify."""
