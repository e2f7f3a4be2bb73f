"""When each job should start and end: the queue played forward, with the real scheduler and the real ledger."""
