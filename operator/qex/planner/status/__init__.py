"""A job's status and its words, and the pauses that Queues and Pools record."""
