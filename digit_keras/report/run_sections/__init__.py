"""The sections of a run's report: one function each, named after its key."""
