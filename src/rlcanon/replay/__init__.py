"""Sources: where a learner's batches come from."""
