"""Studies with people: design, stimuli, taking part, storage and analysis."""
