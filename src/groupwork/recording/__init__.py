"""From sound to timed words by speaker: decoding, diarisation and transcription."""
