"""User studies: design, stimuli, the participants' server, storage and analysis."""
