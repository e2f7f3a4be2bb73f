# Prometheus's alerting rules. templates/prometheusrule.yaml fills each ${name} from prometheusRule.seconds.
# Every rule drops the labels of the replica, so that a change of leader is not a new alert.

# The reason label is dropped too: if the cause changes, the same job is still starving.
# A job that the autoscaler refused leaves the queue now and then to ask again. max_over_time bridges those moments.
- alert: QexHeadStarved
  expr: |
    (
      max by (queue) (
        qex_head_blocked_seconds
        or max_over_time(qex_head_blocked_seconds{reason=~"NodeLimit|ScaleUpFailed|NoNodeFits"}[2m])
      ) > ${headStarved}
      or max by (queue) (
        qex_protected_blocked_seconds
        or max_over_time(qex_protected_blocked_seconds{reason=~"NodeLimit|ScaleUpFailed|NoNodeFits"}[2m])
      ) > ${headStarved}
    )
    unless on (queue) qex_queue_paused == 1
  labels: {severity: critical}
  annotations:
    summary: The job at the front of Queue {{ $labels.queue }} cannot start
    description: >-
      The job has been blocked for {{ $value | humanizeDuration }}.
      `kubectl get qexqueue {{ $labels.queue }}` shows its name. Run `qex why JOB` to see what blocks it.

# Waits for a release have two alerts of their own below, with longer limits.
- alert: QexJobWaitingTooLong
  expr: |
    max by (queue, reason) (qex_oldest_wait_seconds{reason!~"Release|Approval"}) > ${jobWaiting}
    unless on (queue) qex_queue_paused == 1
  labels: {severity: warning}
  annotations:
    summary: A job in Queue {{ $labels.queue }} has waited too long
    description: The job has waited for {{ $value | humanizeDuration }}. Its current reason is {{ $labels.reason }}.

# max_over_time bridges a change of leader, which would otherwise restart the `for` timer.
- alert: QexQueueStalled
  expr: |
    max by (queue) (max_over_time(
      qex_jobs{phase="Queued", reason!~"Dependency|DependencyMissing|Duplicate|Release|Approval|InOrder|Paused|NoQueue"}[2m]
    )) > 0
    unless on (queue) time() - max_over_time(qex_last_start_timestamp_seconds[2m]) < 300
    unless on (queue) qex_queue_paused == 1
  for: ${queueStalled}s
  labels: {severity: warning}
  annotations:
    summary: Queue {{ $labels.queue }} has stopped moving
    description: Jobs are waiting, and none has started for over {{ ${queueStalled} | humanizeDuration }}.

- alert: QexQueueNotReady
  expr: max by (queue) (qex_queue_ready) == 0
  for: ${queueNotReady}s
  labels: {severity: warning}
  annotations:
    summary: Queue {{ $labels.queue }} is not ready
    description: To see why, read the Ready condition in `kubectl describe qexqueue {{ $labels.queue }}`.

- alert: QexPauseForgotten
  expr: |
    max by (queue) (qex_queue_paused_seconds) > ${pause}
    or max by (namespace, pool) (qex_pool_paused_seconds) > ${pause}
  labels: {severity: warning}
  annotations:
    summary: >-
      {{ if $labels.pool }}Pool {{ $labels.namespace }}/{{ $labels.pool }}{{ else }}Queue
      {{ $labels.queue }}{{ end }} is still paused
    description: It has been paused for {{ $value | humanizeDuration }}. To end the pause, use `qex resume`.

- alert: QexNoLeader
  expr: absent(qex_leader == 1)
  for: ${noLeader}s
  labels: {severity: critical}
  annotations:
    summary: No replica of the qex operator is the leader
    description: No job starts or finishes, and qex's other alerts have no data. Check the operator's Pods and logs.

- alert: QexPolicyMissing
  expr: max by (policy) (qex_admission_policy_missing) == 1
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: The admission policy {{ $labels.policy }} is not in force
    description: The API server accepts objects that this policy should reject. See any Queue's condition PolicyMissing.

- alert: QexOverloaded
  expr: max by (namespace) (qex_overflow_jobs) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The qex operator is at its job limit, which delays new jobs in namespace {{ $labels.namespace }}
    description: New jobs wait with the reason Overloaded until others finish. Delete jobs, or raise the chart's maxJobs.

- alert: QexNamespaceUnwritable
  expr: max by (namespace) (max_over_time(qex_namespace_unwritable[2m])) == 1
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The status of jobs in namespace {{ $labels.namespace }} cannot be written
    description: No job starts there, and job statuses are out of date. The operator's log has the API server's error.

- alert: QexObjectFailures
  expr: sum by (stage) (increase(qex_object_failures_total[15m])) > 0
  labels: {severity: warning}
  annotations:
    summary: qex hit an internal error on some objects, in the stage {{ $labels.stage }}
    description: Other objects are not affected. The operator's log names the object, with a traceback.

# The backoff ends for each retry, so a Pool counts as failing until it has had no backoff for five minutes.
- alert: QexPoolBackoff
  expr: max by (namespace, pool) (max_over_time(qex_pool_backoff[5m])) == 1
  for: ${poolBackoff}s
  labels: {severity: warning}
  annotations:
    summary: The runners of Pool {{ $labels.namespace }}/{{ $labels.pool }} keep failing
    description: See the Pool's status.backoff for the last error.

- alert: QexScaleUpFailing
  # cluster-autoscaler waits 15 minutes for a node before it counts a retry as failed.
  expr: max by (group) (max_over_time(qex_scale_up_failing[20m])) == 1
  for: ${scaleUpFailing}s
  labels: {severity: warning}
  annotations:
    summary: The autoscaler keeps failing to add nodes{{ with $labels.group }} to group {{ . }}{{ end }}
    description: "Jobs that need a new node wait with the reason ScaleUpFailed. Run `qex info` for the last error."

- alert: QexProbeFailing
  expr: max by (namespace, target) (qex_probe_failing_seconds) > ${probeFailing}
  labels: {severity: warning}
  annotations:
    summary: The probe of ReleaseTarget {{ $labels.namespace }}/{{ $labels.target }} keeps failing
    description: The probe has failed for {{ $value | humanizeDuration }}, so qex cannot see new releases.

- alert: QexWaitingOnPerson
  expr: max by (namespace, target) (qex_release_wait_seconds{awaited="person"}) > ${personAwaited}
  labels: {severity: warning}
  annotations:
    summary: Jobs are waiting for a person to release {{ $labels.namespace }}/{{ $labels.target }}
    description: The jobs have waited for {{ $value | humanizeDuration }}. After the release, run `qex acknowledge`.

- alert: QexReleaseOverdue
  expr: max by (namespace, target) (qex_release_wait_seconds{awaited="machine"}) > ${releaseAwaited}
  labels: {severity: warning}
  annotations:
    summary: A release of {{ $labels.namespace }}/{{ $labels.target }} has not arrived
    description: Jobs have waited for this release for {{ $value | humanizeDuration }}.
