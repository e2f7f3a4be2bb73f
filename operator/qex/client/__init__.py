"""What a user can learn of jobs and runs, and do to them: plain functions on stored objects, which print nothing."""
