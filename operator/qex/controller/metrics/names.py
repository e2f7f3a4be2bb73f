"""The name, labels and help text of every metric. The registry and the manual's reference both read them here."""

# name: (labels, help text)
GAUGES = {
    "qex_leader": ("", "1 on the replica that holds the leader election Lease."),
    "qex_pending_writes": ("", "Status updates, Events and deletions that are waiting to be sent to the API server."),
    "qex_namespace_unwritable": ("namespace", "1 while the operator cannot write job statuses in the namespace."),
    "qex_namespace_slow": ("namespace", "1 while writing a job's status in the namespace takes more than a second."),
    "qex_overflow_jobs": (
        "namespace",
        "Jobs that the operator has not loaded because it is at `--max-jobs`. `qex_jobs` does not count them.",
    ),
    "qex_admission_policy_missing": ("policy", "1 while the admission policy is not in force, or cannot be checked."),
    "qex_jobs": (
        "queue phase reason",
        "Jobs that exist. Once a matrix has created its jobs, they are counted instead of the matrix.",
    ),
    "qex_oldest_wait_seconds": ("queue reason", "The longest wait among the jobs with this reason, without pauses."),
    "qex_budget": ("queue resource", "The Queue's budget, in cores, bytes or units."),
    "qex_used": ("queue resource", "The total requests of the Queue's jobs and runners, in cores, bytes or units."),
    "qex_team_claimed": ("queue team resource", "The total requests of a team's jobs and runners, in cores or bytes."),
    "qex_team_used": ("queue team resource", "The measured usage of a team's jobs and runners, in cores or bytes."),
    "qex_head_blocked_seconds": (
        "queue reason",
        "How long the head (the first job in line) has been blocked, without pauses.",
    ),
    "qex_protected_blocked_seconds": (
        "queue reason",
        "How long the job that is protected in place of the head has been blocked, without pauses.",
    ),
    "qex_head_passed_by": ("queue", "How many later jobs have started before the head."),
    "qex_head_reserved": ("queue", "1 while capacity is reserved for the head."),
    "qex_queue_ready": ("queue", "1 if the Queue can start jobs."),
    "qex_queue_paused": ("queue", "1 while the Queue is paused."),
    "qex_queue_paused_seconds": ("queue", "How long the Queue has been paused, or 0 if it is not paused."),
    "qex_last_start_timestamp_seconds": (
        "queue",
        "When the Queue last admitted a job, as a Unix time. A job that asks for a new node counts once it starts.",
    ),
    "qex_scale_up_failing": ("queue group", "1 if the node group's last scale-up failed. Only for elastic Queues."),
    "qex_pool_runners": ("namespace pool state", "The Pool's runners, by state: idle, busy or starting."),
    "qex_pool_queued": ("namespace pool", "Jobs that are waiting for a runner of the Pool."),
    "qex_pool_backoff": ("namespace pool", "1 while the Pool is backing off because its runners keep failing."),
    "qex_pool_paused_seconds": ("namespace pool", "How long the Pool has been paused, or 0 if it is not paused."),
    "qex_probe_failing_seconds": (
        "namespace target",
        "How long the ReleaseTarget's probe has been failing, or 0 if no job is waiting for the target.",
    ),
    "qex_release_waiting": ("namespace target", "Jobs that are waiting for the ReleaseTarget."),
    "qex_release_wait_seconds": (
        "namespace target awaited",
        "The longest wait for a release. `awaited` is `person` for a manual step, and otherwise `machine`.",
    ),
}
COUNTERS = {
    "qex_jobs_finished_total": ("queue phase", "Jobs that have finished."),
    "qex_backfills_total": ("queue", "Attempts that started in capacity that was reserved for an earlier job."),
    "qex_preemptions_total": ("queue", "Attempts that were stopped for a job of higher priority."),
    "qex_object_failures_total": (
        "stage",
        "Internal errors in qex that each affected one object. `stage` is `read`, `plan`, `write` or `act`.",
    ),
}
HISTOGRAMS = {
    "qex_queue_wait_seconds": (
        "queue",
        "Time from a job's creation to its first admission, without pauses and waits for releases."
        " On an elastic Queue, the time is to its first start.",
    ),
    "qex_team_wait_seconds": (
        "queue team",
        "Time until a job first starts, without pauses and waits for releases or for other jobs.",
    ),
    "qex_estimate_error_ratio": (
        "queue",
        "The error of a job's first estimated start, divided by its wait. Only for waits of a minute or more.",
    ),
    "qex_plan_duration_seconds": ("", "How long one planning pass takes."),
}
