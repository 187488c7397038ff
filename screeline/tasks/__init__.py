"""One thin file for each stage: it calls the model, and says what the run gains."""
