# promtool's unit tests of the chart's alerts, at their default limits. test_alerts.py runs them.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a head starves whatever its cause, until it starts
    interval: 1m
    input_series:
      - series: qex_head_blocked_seconds{queue="ci", reason="Capacity"}
        values: 0+60x10 stale
      - series: qex_head_blocked_seconds{queue="ci", reason="Machine"}
        values: _x11 660+60x9 stale
    alert_rule_test:
      - {alertname: QexHeadStarved, eval_time: 15m}
      - alertname: QexHeadStarved
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, queue: ci}
            exp_annotations:
              summary: The job at the front of Queue ci cannot start
              description: >-
                The job has been blocked for 16m 0s.
                `kubectl get qexqueue ci` shows its name. Run `qex why JOB` to see what blocks it.
              runbook_url: docs/alerts.md#qexheadstarved
      - {alertname: QexHeadStarved, eval_time: 21m}

  - name: a head still starves while it asks for a node again
    interval: 1m
    input_series:
      - series: qex_head_blocked_seconds{queue="ci", reason="NodeLimit"}
        values: 0+60x19 stale 1260+60x5
    alert_rule_test:
      - alertname: QexHeadStarved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, queue: ci}
            exp_annotations:
              summary: The job at the front of Queue ci cannot start
              description: >-
                The job has been blocked for 19m 0s.
                `kubectl get qexqueue ci` shows its name. Run `qex why JOB` to see what blocks it.
              runbook_url: docs/alerts.md#qexheadstarved

  - name: the protected job behind a newer head starves too
    interval: 1m
    input_series:
      - series: qex_head_blocked_seconds{queue="ci", reason="Peer"}
        values: 0+1x30
      - series: qex_protected_blocked_seconds{queue="ci", reason="Capacity"}
        values: 0+60x30
    alert_rule_test:
      - alertname: QexHeadStarved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, queue: ci}
            exp_annotations:
              summary: The job at the front of Queue ci cannot start
              description: >-
                The job has been blocked for 20m 0s.
                `kubectl get qexqueue ci` shows its name. Run `qex why JOB` to see what blocks it.
              runbook_url: docs/alerts.md#qexheadstarved

  - name: a pause fires nothing until it looks forgotten
    interval: 1m
    input_series:
      - series: qex_queue_paused{queue="ci"}
        values: 1x300
      - series: qex_queue_paused_seconds{queue="ci"}
        values: 0+60x300
      - series: qex_pool_paused_seconds{namespace="app", pool="linux"}
        values: 0+60x300
      - series: qex_protected_blocked_seconds{queue="ci", reason="Capacity"}
        values: 0+60x300
      - series: qex_oldest_wait_seconds{queue="ci", reason="Lock"}
        values: 0+60x300
      - series: qex_jobs{queue="ci", phase="Queued", reason="Lock"}
        values: 1x300
    alert_rule_test:
      - {alertname: QexHeadStarved, eval_time: 4h}
      - {alertname: QexJobWaitingTooLong, eval_time: 4h}
      - {alertname: QexQueueStalled, eval_time: 4h}
      - {alertname: QexPauseForgotten, eval_time: 4h}
      - alertname: QexPauseForgotten
        eval_time: 5h
        exp_alerts:
          - exp_labels: {severity: warning, queue: ci}
            exp_annotations:
              summary: Queue ci is still paused
              description: It has been paused for 5h 0m 0s. To end the pause, use `qex resume`.
              runbook_url: docs/alerts.md#qexpauseforgotten
          - exp_labels: {severity: warning, namespace: app, pool: linux}
            exp_annotations:
              summary: Pool app/linux is still paused
              description: It has been paused for 5h 0m 0s. To end the pause, use `qex resume`.
              runbook_url: docs/alerts.md#qexpauseforgotten

  - name: a long wait is reported for any reason but a release
    interval: 1m
    input_series:
      - series: qex_oldest_wait_seconds{queue="ci", reason="DependencyMissing"}
        values: 0+60x180
      - series: qex_oldest_wait_seconds{queue="ci", reason="Release"}
        values: 0+60x180
    alert_rule_test:
      - {alertname: QexJobWaitingTooLong, eval_time: 2h}
      - alertname: QexJobWaitingTooLong
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, queue: ci, reason: DependencyMissing}
            exp_annotations:
              summary: A job in Queue ci has waited too long
              description: The job has waited for 3h 0m 0s. Its current reason is DependencyMissing.
              runbook_url: docs/alerts.md#qexjobwaitingtoolong

  - name: a queue is stalled when work waits and nothing starts, across a change of leader
    interval: 1m
    input_series:
      - series: qex_jobs{queue="ci", phase="Queued", reason="Capacity", pod="a"}
        values: 3x30 stale
      - series: qex_jobs{queue="ci", phase="Queued", reason="Capacity", pod="b"}
        values: _x32 3x60
      - series: qex_last_start_timestamp_seconds{queue="ci"}
        values: 0x90
      - series: qex_jobs{queue="new", phase="Queued", reason="NoNodeFits"}
        values: 1x90
      - series: qex_jobs{queue="moving", phase="Queued", reason="Capacity"}
        values: 9x90
      - series: qex_last_start_timestamp_seconds{queue="moving"}
        values: 0+60x90
      - series: qex_jobs{queue="held", phase="Queued", reason="Release"}
        values: 1x90
    alert_rule_test:
      - {alertname: QexQueueStalled, eval_time: 59m}
      - alertname: QexQueueStalled
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, queue: ci}
            exp_annotations:
              summary: Queue ci has stopped moving
              description: Jobs are waiting, and none has started for over 1h 0m 0s.
              runbook_url: docs/alerts.md#qexqueuestalled
          - exp_labels: {severity: warning, queue: new}
            exp_annotations:
              summary: Queue new has stopped moving
              description: Jobs are waiting, and none has started for over 1h 0m 0s.
              runbook_url: docs/alerts.md#qexqueuestalled

  - name: a queue stays unready
    interval: 1m
    input_series:
      - series: qex_queue_ready{queue="ci"}
        values: 1x4 0x20
    alert_rule_test:
      - {alertname: QexQueueNotReady, eval_time: 10m}
      - alertname: QexQueueNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, queue: ci}
            exp_annotations:
              summary: Queue ci is not ready
              description: To see why, read the Ready condition in `kubectl describe qexqueue ci`.
              runbook_url: docs/alerts.md#qexqueuenotready

  - name: a handover is quiet, but only standbys or no replicas at all are not
    interval: 1m
    input_series:
      - series: qex_leader{pod="a"}
        values: 1x4 0x15 stale
      - series: qex_leader{pod="b"}
        values: 0x5 1x4 0x9 stale
    alert_rule_test:
      - {alertname: QexNoLeader, eval_time: 8m}
      - alertname: QexNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the qex operator is the leader
              description: No job starts or finishes, and qex's other alerts have no data. Check the operator's Pods and logs.
              runbook_url: docs/alerts.md#qexnoleader
      - alertname: QexNoLeader
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the qex operator is the leader
              description: No job starts or finishes, and qex's other alerts have no data. Check the operator's Pods and logs.
              runbook_url: docs/alerts.md#qexnoleader

  - name: a pool keeps failing between tries, while another failed once
    interval: 1m
    input_series:
      - series: qex_pool_backoff{namespace="app", pool="linux"}
        values: 1x3 0 1x7 0 1x10 0x10
      - series: qex_pool_backoff{namespace="app", pool="once"}
        values: 1 0x40
    alert_rule_test:
      - {alertname: QexPoolBackoff, eval_time: 10m}
      - alertname: QexPoolBackoff
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: app, pool: linux}
            exp_annotations:
              summary: The runners of Pool app/linux keep failing
              description: See the Pool's status.backoff for the last error.
              runbook_url: docs/alerts.md#qexpoolbackoff
      - {alertname: QexPoolBackoff, eval_time: 33m}

  - name: a probe keeps failing
    interval: 1m
    input_series:
      - series: qex_probe_failing_seconds{namespace="app", target="engine"}
        values: 0+60x40 0
    alert_rule_test:
      - {alertname: QexProbeFailing, eval_time: 30m}
      - alertname: QexProbeFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: app, target: engine}
            exp_annotations:
              summary: The probe of ReleaseTarget app/engine keeps failing
              description: The probe has failed for 40m 0s, so qex cannot see new releases.
              runbook_url: docs/alerts.md#qexprobefailing
      - {alertname: QexProbeFailing, eval_time: 41m}

  - name: waits on a person and on a machine are told apart
    interval: 1m
    input_series:
      - series: qex_release_wait_seconds{namespace="app", target="engine", awaited="person"}
        values: 86400+60x10
      - series: qex_release_wait_seconds{namespace="app", target="sdk", awaited="machine"}
        values: 86400+60x10
    alert_rule_test:
      - {alertname: QexWaitingOnPerson, eval_time: 0m}
      - {alertname: QexReleaseOverdue, eval_time: 0m}
      - alertname: QexWaitingOnPerson
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: app, target: engine}
            exp_annotations:
              summary: Jobs are waiting for a person to release app/engine
              description: The jobs have waited for 1d 0h 5m 0s. After the release, run `qex acknowledge`.
              runbook_url: docs/alerts.md#qexwaitingonperson
      - alertname: QexReleaseOverdue
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: app, target: sdk}
            exp_annotations:
              summary: A release of app/sdk has not arrived
              description: Jobs have waited for this release for 1d 0h 5m 0s.
              runbook_url: docs/alerts.md#qexreleaseoverdue

  - name: an overload and an unwritable namespace fire once they last
    interval: 1m
    input_series:
      - series: qex_overflow_jobs{namespace="flood"}
        values: 700x10 stale
      - series: qex_namespace_unwritable{namespace="hooked"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: QexOverloaded, eval_time: 4m}
      - {alertname: QexNamespaceUnwritable, eval_time: 4m}
      - alertname: QexOverloaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: flood}
            exp_annotations:
              summary: The qex operator is at its job limit, which delays new jobs in namespace flood
              description: New jobs wait with the reason Overloaded until others finish. Delete jobs, or raise the chart's maxJobs.
              runbook_url: docs/alerts.md#qexoverloaded
      - alertname: QexNamespaceUnwritable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hooked}
            exp_annotations:
              summary: The status of jobs in namespace hooked cannot be written
              description: No job starts there, and job statuses are out of date. The operator's log has the API server's error.
              runbook_url: docs/alerts.md#qexnamespaceunwritable
      - {alertname: QexOverloaded, eval_time: 14m}
      - {alertname: QexNamespaceUnwritable, eval_time: 14m}

  - name: a single fault fires, for a quarter of an hour
    interval: 1m
    input_series:
      - series: qex_object_failures_total{stage="plan"}
        values: 0x5 1x30
    alert_rule_test:
      - {alertname: QexObjectFailures, eval_time: 5m}
      - alertname: QexObjectFailures
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, stage: plan}
            exp_annotations:
              summary: qex hit an internal error on some objects, in the stage plan
              description: Other objects are not affected. The operator's log names the object, with a traceback.
              runbook_url: docs/alerts.md#qexobjectfailures
      - {alertname: QexObjectFailures, eval_time: 25m}

  - name: a policy that is missing for longer than an upgrade takes
    interval: 1m
    input_series:
      - series: qex_admission_policy_missing{policy="approvals.qex.dev"}
        values: 0 1x4 0x5
    alert_rule_test:
      - {alertname: QexPolicyMissing, eval_time: 2m}
      - alertname: QexPolicyMissing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, policy: approvals.qex.dev}
            exp_annotations:
              summary: The admission policy approvals.qex.dev is not in force
              description: The API server accepts objects that this policy should reject. See any Queue's condition PolicyMissing.
              runbook_url: docs/alerts.md#qexpolicymissing
      - {alertname: QexPolicyMissing, eval_time: 7m}

  - name: scale-ups that fail again and again, and one that failed once
    interval: 1m
    input_series:
      - series: qex_scale_up_failing{queue="default", group="arm"}
        values: 1x4 0x14 1x9 0x14 1x4 0x30
      - series: qex_scale_up_failing{queue="default", group="spot"}
        values: 1x4 0x75
    alert_rule_test:
      - {alertname: QexScaleUpFailing, eval_time: 29m}
      - alertname: QexScaleUpFailing
        eval_time: 44m
        exp_alerts:
          - exp_labels: {severity: warning, group: arm}
            exp_annotations:
              summary: The autoscaler keeps failing to add nodes to group arm
              description: "Jobs that need a new node wait with the reason ScaleUpFailed. Run `qex info` for the last error."
              runbook_url: docs/alerts.md#qexscaleupfailing
      - {alertname: QexScaleUpFailing, eval_time: 75m}

  - name: a job that names a missing Queue is no stalled Queue
    interval: 1m
    input_series:
      - series: qex_jobs{phase="Queued", reason="NoQueue"}
        values: 1x300
    alert_rule_test:
      - {alertname: QexQueueStalled, eval_time: 4h}
