"""During a lesson: the board, which rates each group as taps arrive and suggests what to say."""
