# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: qexqueues.qex.dev
spec:
  group: qex.dev
  scope: Cluster
  names:
    kind: QexQueue
    plural: qexqueues
    singular: qexqueue
    shortNames:
    - qq
    categories:
    - qex
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Paused
      type: string
      jsonPath: .status.conditions[?(@.type=="Paused")].status
    - name: CPU-Used
      type: string
      jsonPath: .status.used.cpu
    - name: CPU-Budget
      type: string
      jsonPath: .status.budget.cpu
    - name: Mem-Used
      type: string
      jsonPath: .status.used.memory
    - name: Mem-Budget
      type: string
      jsonPath: .status.budget.memory
    - name: Queued
      type: integer
      jsonPath: .status.queued
    - name: Starting
      type: integer
      jsonPath: .status.starting
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Head
      type: string
      jsonPath: .status.head.name
    - name: Reason
      type: string
      jsonPath: .status.head.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A queue of jobs, with a budget of resources on a set of nodes and the rules for sharing it.
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
          spec:
            properties:
              backend:
                enum:
                - kubernetes
                - docker
                - process
                type: string
                description: 'How jobs run: as Pods, Docker containers or processes. Immutable. Default: the operator''s
                  --backend.'
              nodeSelector:
                additionalProperties:
                  maxLength: 512
                  type: string
                description: Run jobs only on nodes with these labels.
                maxProperties: 64
                type: object
              tolerations:
                description: Tolerations to add to the Queue's Pods.
                items:
                  properties:
                    key:
                      maxLength: 512
                      type: string
                    operator:
                      default: Equal
                      enum:
                      - Equal
                      - Exists
                      type: string
                    value:
                      maxLength: 512
                      type: string
                    effect:
                      enum:
                      - ''
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    tolerationSeconds:
                      type: integer
                  type: object
                maxItems: 64
                type: array
              elastic:
                description: Let a job that fits no node ask the autoscaler for one. A percentage in `budget` then
                  sets no limit.
                type: boolean
              namespaces:
                description: The namespaces that may use the Queue. Empty means all.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                    . that begins and ends with a letter or a digit
                  type: string
                maxItems: 1024
                type: array
              budget:
                default:
                  cpu: 75%
                  memory: 75%
                description: 'The most that running jobs may request in total: quantities, or percentages of the
                  nodes (even cordoned).


                  Resources that are not listed have no limit.'
                maxProperties: 16
                properties:
                  cpu:
                    maxLength: 32
                    minimum: 0
                    pattern: ^(0*[1-9][0-9]*([.][0-9]*)?m?|0*[.]0*[1-9][0-9]*|0|([0-9]{1,3}([.][0-9]{1,3})?)%)$|$^
                      write a number of cores such as 2, 0.5 or 500m, or a percentage such as 75%
                    x-kubernetes-preserve-unknown-fields: true
                  memory:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
                        m is not Mi), or a percentage such as 75%
                      rule: string(self).matches('^(0|([0-9]{1,3}([.][0-9]{1,3})?)%)$') || isQuantity(string(self))
                        && !quantity(string(self)).isLessThan(quantity('1Mi'))
                type: object
                x-kubernetes-preserve-unknown-fields: true
              machine:
                properties:
                  reserveMemory:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
                        m is not Mi)
                      rule: string(self) == '0' || isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                    description: 'Memory to leave free on each node. Default: 0 on Kubernetes, else the lesser of
                      2Gi and 1/8 of the host.'
                  maxPressure:
                    default: 20.0
                    description: Start no job on a node whose tasks stall on memory for more than this percentage
                      of the time.
                    maximum: 100
                    minimum: 0
                    type: number
                type: object
                default: {}
              maxBypass:
                default: 2
                description: 'How many later jobs may start ahead of the first blocked job (the head) before capacity
                  is reserved for it.


                  0 means strict order.'
                maximum: 2147483647
                minimum: 0
                type: integer
              reserveAfter:
                default: 2m
                description: How long the head may be blocked before capacity is reserved for it.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
              backfill:
                description: While capacity is reserved for a job, start later jobs that are predicted not to delay
                  it.
                type: boolean
              fairShare:
                properties:
                  label:
                    maxLength: 317
                    pattern: ^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                    type: string
                    description: The label that names the team of a job or Pool. If it is missing, the team is the
                      namespace.
                  halfLife:
                    default: 1h
                    description: The time after which past usage counts half as much.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                  teams:
                    description: Settings for single teams. Any other team has weight 1 and no limit.
                    items:
                      properties:
                        name:
                          description: A namespace, or a value of the label in `fairShare.label`.
                          maxLength: 128
                          minLength: 1
                          type: string
                        weight:
                          default: 1.0
                          description: Teams that compete get capacity in proportion to their weights.
                          maximum: 1000
                          minimum: 0.001
                          type: number
                        maxPriority:
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                          description: Overrides the Queue's `maxPriority` for this team.
                        limit:
                          maxProperties: 16
                          properties:
                            cpu:
                              maxLength: 32
                              minimum: 0
                              pattern: ^(0*[1-9][0-9]*([.][0-9]*)?m?|0*[.]0*[1-9][0-9]*|0|([0-9]{1,3}([.][0-9]{1,3})?)%)$|$^
                                write a number of cores such as 2, 0.5 or 500m, or a percentage such as 75%
                              x-kubernetes-preserve-unknown-fields: true
                            memory:
                              maxLength: 32
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB
                                  or GB, and m is not Mi), or a percentage such as 75%
                                rule: string(self).matches('^(0|([0-9]{1,3}([.][0-9]{1,3})?)%)$') || isQuantity(string(self))
                                  && !quantity(string(self)).isLessThan(quantity('1Mi'))
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: 'The most that the team may request at once, even on an idle Queue: quantities,
                            or percentages of the budget.'
                      required:
                      - name
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                description: Among jobs of equal priority, prefer the team that has used the least recently. `{}`
                  is enough.
              maxPriority:
                maximum: 2147483647
                minimum: -2147483648
                type: integer
                description: Between teams, any higher priority counts as this value. Within a team, priorities
                  are not capped.
              oversized:
                default: RunWhenIdle
                description: 'What to do with a job that requests more than the whole budget: run it alone, keep
                  it queued, or fail it.'
                enum:
                - RunWhenIdle
                - Park
                - Reject
                type: string
              settle:
                default: 3s
                description: How long the Queue must be idle before an oversized job starts.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
              startTimeout:
                default: 10m
                description: How long an attempt may take to start. After that, qex stops it and frees its capacity.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more than
                    zero
                  rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                    && self.matches(''[1-9]'')'
              admission:
                default: Caps
                description: Whether a job requests its stated resources (`Caps`) or what it used in the past (`Measured`).
                enum:
                - Caps
                - Measured
                type: string
              defaults:
                properties:
                  resources:
                    default:
                      cpu: '1'
                      memory: 512Mi
                    maxProperties: 16
                    properties:
                      cpu:
                        exclusiveMinimum: true
                        maxLength: 32
                        minimum: 0
                        pattern: ^(0*[1-9][0-9]*([.][0-9]*)?m?|0*[.]0*[1-9][0-9]*)$|$^ write a number of cores such
                          as 2, 0.5 or 500m
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        maxLength: 32
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB,
                            and m is not Mi)
                          rule: false || isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podTemplate:
                    properties:
                      metadata:
                        properties:
                          labels:
                            additionalProperties:
                              type: string
                            maxProperties: 64
                            type: object
                          annotations:
                            additionalProperties:
                              type: string
                            maxProperties: 64
                            type: object
                        type: object
                      spec:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    description: Pod settings for jobs and warm runners, which the Profile and the job override.
                      Not for external workloads.
                  timeout:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                  maxQueueTime:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                  oomRetries:
                    default: 2
                    maximum: 100
                    minimum: 0
                    type: integer
                  oomGrowth:
                    default: 2.0
                    description: The factor by which a job's memory grows after an out-of-memory kill.
                    exclusiveMinimum: true
                    maximum: 16
                    type: number
                    minimum: 1
                  disruptionRetries:
                    default: 2
                    maximum: 100
                    minimum: 0
                    type: integer
                  ttlAfterFinished:
                    default: 1d
                    description: How long to keep a finished job, or `never` to keep it forever.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, or
                        never
                      rule: 'type(self) == int ? self >= 0 : self == ''never'' || self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                  ttlAfterFailed:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, or
                        never
                      rule: 'type(self) == int ? self >= 0 : self == ''never'' || self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                    description: 'How long to keep a failed job and the rest of its run. Default: 4d if `ttlAfterFinished`
                      is 1d.'
                type: object
                default: {}
                description: Defaults for fields that a job does not set.
              locks:
                description: Locks that all namespaces on this Queue share.
                items:
                  properties:
                    name:
                      maxLength: 128
                      minLength: 1
                      type: string
                    count:
                      default: 1
                      description: How many jobs may hold the lock at once.
                      maximum: 100000
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              adoption:
                properties:
                  default:
                    enum:
                    - fast
                    - published
                    type: string
                    default: fast
                  repositories:
                    items:
                      properties:
                        match:
                          description: A repository pattern, where `*` matches anything. The first matching rule
                            applies.
                          maxLength: 255
                          pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no
                            leading -
                          type: string
                        adoption:
                          enum:
                          - fast
                          - published
                          type: string
                      required:
                      - match
                      - adoption
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - match
                    x-kubernetes-list-type: map
                type: object
                default: {}
                description: The `adoption` of jobs that do not set one.
              releaseReminder:
                default: 15m
                description: How often to emit an Event while a job waits for a release.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more than
                    zero
                  rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                    && self.matches(''[1-9]'')'
              onStop:
                properties:
                  url:
                    description: The URL to call. The operator must allow its host.
                    maxLength: 2048
                    pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with no
                      spaces
                    type: string
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                          - and . that begins and ends with a letter or a digit
                        type: string
                      namespace:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                          - and . that begins and ends with a letter or a digit
                        type: string
                        description: 'Default: the operator''s namespace.'
                      key:
                        maxLength: 512
                        type: string
                        description: 'Default: `secret`, or the Secret''s only key.'
                    required:
                    - name
                    type: object
                    description: A Secret with the key that signs the body (HMAC-SHA256).
                  phases:
                    description: The final phases to report. Empty means all.
                    items:
                      enum:
                      - Queued
                      - Starting
                      - Running
                      - AwaitingRelease
                      - Succeeded
                      - Failed
                      - OutOfMemory
                      - TimedOut
                      - Cancelled
                      - Expired
                      - Skipped
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-validations:
                    - message: 'write final phases only: Cancelled, Expired, Failed, OutOfMemory, Skipped, Succeeded,
                        TimedOut'
                      rule: self.all(p, p in ['Cancelled', 'Expired', 'Failed', 'OutOfMemory', 'Skipped', 'Succeeded',
                        'TimedOut'])
                required:
                - url
                type: object
                description: A webhook that gets a POST when a job finishes.
              pause:
                properties:
                  reason:
                    maxLength: 512
                    type: string
                    description: Why you paused. Every waiting job shows this text.
                  until:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the pause ends by itself, such as 2030-01-31T06:00:00Z.
                type: object
                description: While set, no job starts or expires. `{}` pauses without a reason or an end.
              holds:
                description: Locks that no job may take for now. `qex pause lock` sets these.
                items:
                  properties:
                    reason:
                      maxLength: 512
                      type: string
                      description: Why you paused. Every waiting job shows this text.
                    until:
                      format: date-time
                      maxLength: 40
                      type: string
                      description: When the pause ends by itself, such as 2030-01-31T06:00:00Z.
                    lock:
                      maxLength: 128
                      minLength: 1
                      type: string
                  required:
                  - lock
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - lock
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: 'backend cannot be changed: create another Queue'
              rule: 'has(self.backend) ? has(oldSelf.backend) && self.backend == oldSelf.backend : !has(oldSelf.backend)'
            default: {}
          status:
            properties:
              pausedSince:
                format: date-time
                maxLength: 40
                type: string
                description: When the current pause began.
              pauses:
                description: Past pauses, back to the creation of the oldest unfinished job.
                items:
                  properties:
                    start:
                      format: date-time
                      maxLength: 40
                      type: string
                    end:
                      format: date-time
                      maxLength: 40
                      type: string
                  required:
                  - start
                  - end
                  type: object
                maxItems: 64
                type: array
              backend:
                enum:
                - kubernetes
                - docker
                - process
                type: string
              budget:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
              used:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
              largestMachine:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
              queued:
                maximum: 2147483647
                minimum: 0
                type: integer
              starting:
                maximum: 2147483647
                minimum: 0
                type: integer
              running:
                maximum: 2147483647
                minimum: 0
                type: integer
              awaitingRelease:
                maximum: 2147483647
                minimum: 0
                type: integer
              finished:
                additionalProperties:
                  maximum: 2147483647
                  minimum: 0
                  type: integer
                maxProperties: 16
                type: object
                description: The number of finished jobs that still exist, by phase.
              lastStartAt:
                format: date-time
                maxLength: 40
                type: string
              head:
                properties:
                  name:
                    maxLength: 512
                    type: string
                  namespace:
                    maxLength: 512
                    type: string
                  reason:
                    enum:
                    - Overloaded
                    - Invalid
                    - NoQueue
                    - NotAllowed
                    - NoProfile
                    - NoPool
                    - Suspended
                    - Gated
                    - GroupIncomplete
                    - DependencyMissing
                    - Dependency
                    - Release
                    - Duplicate
                    - Approval
                    - InOrder
                    - Matrix
                    - MaxParallel
                    - Lock
                    - Paused
                    - RunnerStarting
                    - Backoff
                    - Quota
                    - Workspace
                    - TeamLimit
                    - PullingImage
                    - Upkeep
                    - NoSlot
                    - NoNodeFits
                    - Parked
                    - WaitsForIdle
                    - Preempted
                    - NodeLimit
                    - ScaleUpFailed
                    - FairShare
                    - Capacity
                    - Peer
                    - Machine
                    - Pressure
                    - BehindHead
                    - BehindStart
                    - NodeComing
                    - Unschedulable
                    - ImagePull
                    - StartError
                    - Admitted
                    - Started
                    - Stopping
                    - MachineLost
                    - Completed
                    - ExitCode
                    - MemoryLimit
                    - Timeout
                    - Cancelled
                    - Deleted
                    - Disrupted
                    - MaxQueueTime
                    - DependencyFailed
                    - ConditionFalse
                    - OutputMissing
                    - Superseded
                    - MatrixFailed
                    - FailFast
                    - Cycle
                    - Oversized
                    type: string
                  reserved:
                    description: Capacity is reserved for this job.
                    type: boolean
                  passedBy:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  blockedSince:
                    format: date-time
                    maxLength: 40
                    type: string
                required:
                - name
                - namespace
                - reason
                - reserved
                - passedBy
                type: object
                description: The earliest job that waits for capacity.
              protected:
                properties:
                  name:
                    maxLength: 512
                    type: string
                  namespace:
                    maxLength: 512
                    type: string
                  reason:
                    enum:
                    - Overloaded
                    - Invalid
                    - NoQueue
                    - NotAllowed
                    - NoProfile
                    - NoPool
                    - Suspended
                    - Gated
                    - GroupIncomplete
                    - DependencyMissing
                    - Dependency
                    - Release
                    - Duplicate
                    - Approval
                    - InOrder
                    - Matrix
                    - MaxParallel
                    - Lock
                    - Paused
                    - RunnerStarting
                    - Backoff
                    - Quota
                    - Workspace
                    - TeamLimit
                    - PullingImage
                    - Upkeep
                    - NoSlot
                    - NoNodeFits
                    - Parked
                    - WaitsForIdle
                    - Preempted
                    - NodeLimit
                    - ScaleUpFailed
                    - FairShare
                    - Capacity
                    - Peer
                    - Machine
                    - Pressure
                    - BehindHead
                    - BehindStart
                    - NodeComing
                    - Unschedulable
                    - ImagePull
                    - StartError
                    - Admitted
                    - Started
                    - Stopping
                    - MachineLost
                    - Completed
                    - ExitCode
                    - MemoryLimit
                    - Timeout
                    - Cancelled
                    - Deleted
                    - Disrupted
                    - MaxQueueTime
                    - DependencyFailed
                    - ConditionFalse
                    - OutputMissing
                    - Superseded
                    - MatrixFailed
                    - FailFast
                    - Cycle
                    - Oversized
                    type: string
                  reserved:
                    description: Capacity is reserved for this job.
                    type: boolean
                  passedBy:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  blockedSince:
                    format: date-time
                    maxLength: 40
                    type: string
                required:
                - name
                - namespace
                - reason
                - reserved
                - passedBy
                type: object
                description: If capacity cannot be reserved for the head, the first job for which it can be.
              teams:
                description: 'With `fairShare`: the teams that have used the Queue recently.'
                items:
                  properties:
                    name:
                      maxLength: 128
                      minLength: 1
                      type: string
                    share:
                      description: The team's requests since `since`, as its largest fraction of any resource in
                        the budget.
                      type: number
                    use:
                      description: The average of `share` before `since`, decayed by `halfLife`.
                      type: number
                    since:
                      format: date-time
                      maxLength: 40
                      type: string
                  required:
                  - name
                  - since
                  type: object
                maxItems: 512
                type: array
              autoscaling:
                properties:
                  autoscalers:
                    description: 'The autoscalers that were found: cluster-autoscaler, Karpenter or both.'
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 2
                    type: array
                  unseen:
                    description: What the operator cannot read about them, if anything.
                    maxLength: 2048
                    type: string
                  groups:
                    items:
                      properties:
                        name:
                          description: A node group of cluster-autoscaler, or a NodePool of Karpenter.
                          maxLength: 512
                          type: string
                        nodes:
                          description: How many of its nodes are ready.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        coming:
                          description: How many are being added.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        limit:
                          description: Its maximum size, such as `5 nodes` or `cpu 100`. Empty if it has no limit.
                          maxLength: 512
                          type: string
                        headroom:
                          additionalProperties:
                            maxLength: 40
                            type: string
                          description: 'How much it may still add before it reaches that limit: `nodes`, or resources
                            such as `cpu`.'
                          type: object
                        canGrow:
                          description: True if it is below its limit, and is not backing off after a failure.
                          type: boolean
                        failure:
                          description: The autoscaler's message about the last failed scale-up, while the group
                            is still affected.
                          maxLength: 2048
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                  refusals:
                    description: The kinds of Pod for which the autoscaler has said that it adds no node.
                    items:
                      properties:
                        placement:
                          description: A digest of the Pod's node selector, affinity and tolerations.
                          maxLength: 512
                          type: string
                        request:
                          additionalProperties:
                            maxLength: 40
                            type: string
                          description: The refusal covers Pods with this placement that request at least this much.
                          type: object
                        reason:
                          enum:
                          - Overloaded
                          - Invalid
                          - NoQueue
                          - NotAllowed
                          - NoProfile
                          - NoPool
                          - Suspended
                          - Gated
                          - GroupIncomplete
                          - DependencyMissing
                          - Dependency
                          - Release
                          - Duplicate
                          - Approval
                          - InOrder
                          - Matrix
                          - MaxParallel
                          - Lock
                          - Paused
                          - RunnerStarting
                          - Backoff
                          - Quota
                          - Workspace
                          - TeamLimit
                          - PullingImage
                          - Upkeep
                          - NoSlot
                          - NoNodeFits
                          - Parked
                          - WaitsForIdle
                          - Preempted
                          - NodeLimit
                          - ScaleUpFailed
                          - FairShare
                          - Capacity
                          - Peer
                          - Machine
                          - Pressure
                          - BehindHead
                          - BehindStart
                          - NodeComing
                          - Unschedulable
                          - ImagePull
                          - StartError
                          - Admitted
                          - Started
                          - Stopping
                          - MachineLost
                          - Completed
                          - ExitCode
                          - MemoryLimit
                          - Timeout
                          - Cancelled
                          - Deleted
                          - Disrupted
                          - MaxQueueTime
                          - DependencyFailed
                          - ConditionFalse
                          - OutputMissing
                          - Superseded
                          - MatrixFailed
                          - FailFast
                          - Cycle
                          - Oversized
                          type: string
                        message:
                          description: The autoscaler's message.
                          maxLength: 2048
                          type: string
                        at:
                          format: date-time
                          maxLength: 40
                          type: string
                        asks:
                          description: How many times in a row the autoscaler has been asked.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        askAgainAt:
                          format: date-time
                          maxLength: 40
                          type: string
                        couldGrow:
                          description: The groups that were able to grow at the last check. When another one can,
                            a job asks again at once.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 64
                          type: array
                      required:
                      - placement
                      - request
                      - reason
                      - message
                      - at
                      - askAgainAt
                      type: object
                    maxItems: 32
                    type: array
                  arrivals:
                    description: The latest nodes that were added for this Queue's jobs. Estimates are based on
                      them.
                    items:
                      properties:
                        node:
                          maxLength: 512
                          type: string
                        group:
                          maxLength: 512
                          type: string
                        at:
                          format: date-time
                          maxLength: 40
                          type: string
                        took:
                          description: The time from a job's request for a node until its Pod was bound.
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                      required:
                      - node
                      - group
                      - at
                      - took
                      type: object
                    maxItems: 64
                    type: array
                type: object
                description: The state of the cluster's autoscaler, if it has one.
              observedGeneration:
                type: integer
              conditions:
                description: Ready, Paused and Measuring (usage data is available). After a problem, also Overloaded
                  or PolicyMissing.
                items:
                  properties:
                    type:
                      maxLength: 128
                      minLength: 1
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      maxLength: 128
                      minLength: 1
                      type: string
                    message:
                      maxLength: 2048
                      type: string
                    lastTransitionTime:
                      format: date-time
                      maxLength: 40
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-map-type: atomic
        x-kubernetes-validations:
        - message: shorten the name to 63 characters, because qex uses it as a label value
          rule: self.metadata.name.size() <= 63
