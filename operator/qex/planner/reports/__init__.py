"""The statuses of Queues, Pools, Profiles and ReleaseTargets."""
