"""qex: a queue for a build cluster that says why every job waits."""
