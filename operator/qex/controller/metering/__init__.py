"""What each team, and each repository, has had: for `qex usage` and the metrics."""
