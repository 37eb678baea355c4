"""Who talks, who answers whom and who is left out, from speakers and times alone."""
