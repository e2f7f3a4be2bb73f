# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: qexjobs.qex.dev
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: QexJob
    plural: qexjobs
    singular: qexjob
    shortNames:
    - qj
    categories:
    - qex
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: CPU
      type: string
      jsonPath: .status.claim.cpu
    - name: Memory
      type: string
      jsonPath: .status.claim.memory
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    - name: Estimated-Start
      type: string
      jsonPath: .status.estimatedStart
      priority: 1
    - name: Estimated-End
      type: string
      jsonPath: .status.estimatedEnd
      priority: 1
    - name: Team
      type: string
      jsonPath: .status.team
      priority: 1
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.queue
    - jsonPath: .spec.pipeline
    schema:
      openAPIV3Schema:
        type: object
        description: A command that waits in a Queue and then runs. Its status says why it waits, or how it ended.
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
          spec:
            properties:
              command:
                items:
                  maxLength: 65536
                  type: string
                maxItems: 1024
                minItems: 1
                type: array
                description: The program and its arguments. No shell is involved.
              args:
                items:
                  maxLength: 65536
                  type: string
                maxItems: 1024
                type: array
                description: Arguments for `command`, or for the image's entrypoint. `[]` alone runs the image unchanged.
              script:
                maxLength: 65536
                minLength: 1
                type: string
                description: A shell script to run with `sh -e`, instead of `command`.
              image:
                maxLength: 512
                type: string
                description: 'The container image. Default: the Profile''s. The process backend needs none.'
              profile:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and .
                  that begins and ends with a letter or a digit
                type: string
                description: The Profile that provides the job's image, resources and Pod settings.
              runsOn:
                description: Labels that choose a Pool. The job runs in a Pool that has all of them.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              env:
                description: Environment variables, as in a Pod.
                items:
                  properties:
                    name:
                      maxLength: 253
                      pattern: ^[ -<>-~]+$|$^ write a name in ASCII with no =, and its value in `value`
                      type: string
                    value:
                      maxLength: 65536
                      type: string
                      description: The literal value. Unlike in a Pod, `$(X)` is not expanded.
                    valueFrom:
                      properties:
                        secretKeyRef:
                          properties:
                            name:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                                - and . that begins and ends with a letter or a digit
                              type: string
                            key:
                              maxLength: 512
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          - key
                          type: object
                        configMapKeyRef:
                          properties:
                            name:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                                - and . that begins and ends with a letter or a digit
                              type: string
                            key:
                              maxLength: 512
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          - key
                          type: object
                        fieldRef:
                          properties:
                            fieldPath:
                              maxLength: 512
                              type: string
                            apiVersion:
                              maxLength: 512
                              type: string
                          required:
                          - fieldPath
                          type: object
                        resourceFieldRef:
                          properties:
                            resource:
                              maxLength: 512
                              type: string
                            containerName:
                              maxLength: 512
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                          required:
                          - resource
                          type: object
                        outputRef:
                          properties:
                            job:
                              description: A job in `needs`.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                                - and . that begins and ends with a letter or a digit
                              type: string
                            key:
                              maxLength: 128
                              pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$|$^ write a key as the job writes it to $QEX_OUTPUTS,
                                before the =
                              type: string
                            optional:
                              description: If the job did not write the key, leave the variable unset instead of
                                failing.
                              type: boolean
                          required:
                          - job
                          - key
                          type: object
                          description: A value that another job wrote to $QEX_OUTPUTS.
                      type: object
                      x-kubernetes-validations:
                      - message: write one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef and outputRef
                        rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef),
                          has(self.outputRef)].exists_one(x, x)'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: write value or valueFrom, not both
                    rule: '!has(self.value) || !has(self.valueFrom)'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              envFrom:
                description: Secrets and ConfigMaps to read environment variables from, as in a Pod.
                items:
                  properties:
                    prefix:
                      maxLength: 512
                      type: string
                    secretRef:
                      properties:
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                            - and . that begins and ends with a letter or a digit
                          type: string
                        optional:
                          type: boolean
                      required:
                      - name
                      type: object
                    configMapRef:
                      properties:
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                            - and . that begins and ends with a letter or a digit
                          type: string
                        optional:
                          type: boolean
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: write one of secretRef and configMapRef
                    rule: has(self.secretRef) != has(self.configMapRef)
                maxItems: 32
                type: array
              workingDir:
                maxLength: 4096
                minLength: 1
                type: string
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
                description: Pod settings, merged over the Profile's.
              resources:
                description: What the job requests. A missing resource comes from the Profile, past usage, or the
                  Queue's default.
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
                    - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
                        m is not Mi)
                      rule: false || isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                type: object
                x-kubernetes-preserve-unknown-fields: true
              queue:
                default: default
                description: The Queue to wait in. A job with `runsOn` uses its Pool's Queue instead.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and .
                  that begins and ends with a letter or a digit
                type: string
              priority:
                default: 0
                description: Jobs with a higher priority start first. Against other teams, it counts as at most
                  the Queue's `maxPriority`.
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              preemptible:
                description: Let qex stop and requeue this job for a job of higher priority, at most three times.
                type: boolean
              expectedRunTime:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more than
                    zero
                  rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                    && self.matches(''[1-9]'')'
                description: How long the job should run. Estimates and backfill use this until the job has a history.
              needs:
                description: Jobs in this namespace that must succeed before this job starts.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                    . that begins and ends with a letter or a digit
                  type: string
                maxItems: 256
                type: array
              after:
                description: Jobs in this namespace that must finish, with any result, before this job starts.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                    . that begins and ends with a letter or a digit
                  type: string
                maxItems: 256
                type: array
              locks:
                description: Locks to hold while running. Each has one holder per namespace, unless the Queue declares
                  it.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              timeout:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                description: The longest that each attempt may run. 0 turns off the Queue's default.
              maxQueueTime:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                description: The job expires if it has not started within this time. 0 turns off the Queue's default.
              retries:
                maximum: 100
                minimum: 0
                type: integer
                description: Retries after a non-zero exit. An explicit 0 also makes `oomRetries` and `disruptionRetries`
                  default to 0.
              oomRetries:
                maximum: 100
                minimum: 0
                type: integer
                description: 'Retries, with more memory, after the job is killed at its memory limit. Default: the
                  Queue''s.'
              disruptionRetries:
                maximum: 100
                minimum: 0
                type: integer
                description: 'Retries after the Pod or container is evicted or disappears. Default: the Queue''s.'
              cancel:
                description: Set this to cancel the job, whether it is queued or running. The QexJob is kept.
                type: boolean
              pipeline:
                maxLength: 255
                pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no leading -
                type: string
                description: The name of the run that the job belongs to. You can list, wait for and cancel a run
                  as a whole.
              dedupeKey:
                maxLength: 512
                minLength: 1
                type: string
                description: If an unfinished job has the same key when this job is ready, this job takes its result
                  and does not run.
              dedupeWindow:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more than
                    zero
                  rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                    && self.matches(''[1-9]'')'
                description: Also reuse the result of a job with the same `dedupeKey` for this long after it succeeded.
              learnKey:
                maxLength: 512
                type: string
                description: 'Jobs with the same key share a usage history. Default: the image without its tag,
                  and the command.'
              ttlAfterFinished:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, or never
                  rule: 'type(self) == int ? self >= 0 : self == ''never'' || self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                description: 'How long to keep the job and its logs after its run has finished, or `never`. Default:
                  the Queue''s.'
              ttlAfterFailed:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, or never
                  rule: 'type(self) == int ? self >= 0 : self == ''never'' || self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                description: 'Replaces `ttlAfterFinished` if the job fails. The whole run is kept as long. Default:
                  the Queue''s.'
              workspace:
                properties:
                  size:
                    default: 1Gi
                    description: The size of the PersistentVolumeClaim. Docker volumes and folders have no size
                      limit.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
                        m is not Mi)
                      rule: string(self) == '0' || isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi'))
                  storageClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                  accessMode:
                    default: ReadWriteOnce
                    description: With ReadWriteOnce, jobs that run at the same time must run on the same node.
                    enum:
                    - ReadWriteOnce
                    - ReadWriteMany
                    type: string
                type: object
                description: A folder at $QEX_WORKSPACE that the jobs of one `pipeline` share. The first job to
                  start configures it.
              when:
                properties:
                  job:
                    description: A job in `needs`.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                  key:
                    maxLength: 128
                    pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$|$^ write a key as the job writes it to $QEX_OUTPUTS, before
                      the =
                    type: string
                  equals:
                    maxLength: 4096
                    type: string
                required:
                - job
                - key
                - equals
                type: object
                description: Skip this job unless an output of a job in `needs` has the given value.
              matrix:
                properties:
                  values:
                    additionalProperties:
                      items:
                        x-kubernetes-int-or-string: true
                      maxItems: 256
                      minItems: 1
                      type: array
                    description: For each name, a list of strings or whole numbers. There may be at most 256 combinations.
                    maxProperties: 8
                    minProperties: 1
                    type: object
                  exclude:
                    description: Combinations to leave out. An entry matches every combination that has all of the
                      entry's values.
                    items:
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                      maxProperties: 8
                      minProperties: 1
                      type: object
                    maxItems: 512
                    type: array
                  maxParallel:
                    maximum: 256
                    minimum: 1
                    type: integer
                    description: How many of the matrix's jobs may run at once.
                  failFast:
                    description: Cancel the matrix's other jobs when one fails.
                    type: boolean
                required:
                - values
                type: object
                description: Create one job for each combination of these values. This job then runs nothing itself.
              supersede:
                properties:
                  group:
                    maxLength: 512
                    minLength: 1
                    type: string
                  running:
                    description: Cancel this job even if it has already started.
                    type: boolean
                required:
                - group
                type: object
                description: Cancel this job when a newer run has a job in the same group.
              inOrder:
                maxLength: 512
                minLength: 1
                type: string
                description: Jobs with the same value run one at a time, in the order in which their runs were submitted.
              approval:
                properties:
                  message:
                    maxLength: 512
                    type: string
                    description: A question or note to show while the job waits.
                  approvedBy:
                    maxLength: 512
                    minLength: 1
                    type: string
                    description: Your own user name, which `qex approve` sets. You need the verb `approve` on qexjobs.
                type: object
                x-kubernetes-validations:
                - message: 'message cannot be changed: delete the job and apply it again'
                  rule: 'has(self.message) ? has(oldSelf.message) && self.message == oldSelf.message : !has(oldSelf.message)'
                - message: 'an approval cannot be changed or removed: cancel the job instead'
                  rule: '!has(oldSelf.approvedBy) || (has(self.approvedBy) ? has(oldSelf.approvedBy) && self.approvedBy
                    == oldSelf.approvedBy : !has(oldSelf.approvedBy))'
                description: Wait for `qex approve` before starting. `{}` is enough.
              commitStatus:
                properties:
                  repository:
                    description: The repository, as owner/name.
                    maxLength: 140
                    pattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*/[.]*[A-Za-z0-9_-][A-Za-z0-9._-]*$|$^ write owner/name,
                      such as acme/app, and not a URL
                    type: string
                  commit:
                    description: The commit's full hash.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{40}([0-9a-fA-F]{24})?$|$^ write the commit's full hash, which has 40 or
                      64 hex digits
                    type: string
                  secretRef:
                    properties:
                      name:
                        description: The name of a Secret in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                          - and . that begins and ends with a letter or a digit
                        type: string
                    required:
                    - name
                    type: object
                    description: A Secret with the key `token`, or for a GitHub App with `appId`, `installationId`
                      and `privateKey`.
                  apiUrl:
                    default: https://api.github.com
                    description: The API of GitHub, Gitea or Forgejo. For Gitea and Forgejo, write https://HOST/api/v1.
                    maxLength: 2048
                    pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with no
                      spaces
                    type: string
                  context:
                    default: qex
                    description: The name of the status on the commit. With `qex submit -f`, the default is the
                      file's name.
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - repository
                - commit
                - secretRef
                type: object
                description: Report the state of the job's whole run as a status on a commit.
              repository:
                maxLength: 255
                pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no leading -
                type: string
                description: The repository that this job changes, such as git.example/acme/app.
              adoption:
                enum:
                - fast
                - published
                type: string
                description: 'For dependencies in other repositories: wait for their release (`published`), or pin
                  to git (`fast`).'
              consumes:
                additionalProperties:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                    . that begins and ends with a letter or a digit
                  type: string
                maxProperties: 32
                type: object
                description: Maps a job in `needs` to the ReleaseTarget that releases that job's work.
              awaits:
                description: Releases to wait for, regardless of `adoption`.
                items:
                  properties:
                    target:
                      description: A ReleaseTarget in this namespace.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, -
                        and . that begins and ends with a letter or a digit
                      type: string
                    version:
                      description: The versions to accept, such as `>=2.1.0` or `>=2.1,<3`. A bare version matches
                        only itself.
                      maxLength: 128
                      pattern: ^[0-9A-Za-z<>=!~][0-9A-Za-z<>=!~.,+*_ -]*$|$^ write a version such as 2.1.0, or a
                        range such as >=2.1,<3
                      type: string
                  required:
                  - target
                  - version
                  type: object
                maxItems: 32
                type: array
              landing:
                maxLength: 255
                type: string
                description: The commit, or the URL of the change request, that merged this job's work. `qex land`
                  sets it.
                x-kubernetes-validations:
                - message: write a commit of 7 to 64 hex digits or a change request's URL
                  rule: self.matches('^([0-9a-fA-F]{7,64}|https?://[!-~]+)$')
              draft:
                description: Tell the job to open its change request as a draft.
                type: boolean
              session:
                properties:
                  socket:
                    description: The client's Unix socket. The process backend asks the client to run the command,
                      and never runs it itself.
                    maxLength: 100
                    minLength: 1
                    type: string
                  local:
                    description: The command uses the client's folder and environment. It has a memory limit only
                      if `resources` gives one.
                    type: boolean
                  parent:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                    description: 'With `local`: the running job that started this one. This job requests nothing,
                      and needs no capacity.'
                  stdin:
                    description: The container's command starts only when the client has attached to its standard
                      input. It needs /bin/sh.
                    type: boolean
                  tty:
                    description: 'With `stdin`: the container has a terminal.'
                    type: boolean
                  workspaceOf:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                    description: A job in this namespace whose workspace this job mounts, without becoming part
                      of that job's run.
                  heartbeatTimeout:
                    default: 1m
                    description: 'Without `local`: the job is cancelled if its annotation qex.dev/heartbeat does
                      not change for this long.'
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                required:
                - socket
                type: object
                description: Set by `qex run` and `qex cp`. It connects the job to that command.
              external:
                properties:
                  kind:
                    description: Job, Pod or PodGroup.
                    maxLength: 512
                    type: string
                  name:
                    description: The name of the Job or Pod. For a group, the value of the label qex.dev/group.
                    maxLength: 512
                    type: string
                  uid:
                    description: The UID of the Job or Pod. For a group, the UID of its first Pod.
                    maxLength: 512
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
                description: 'Set by the operator: the Job, Pod or group of Pods that this QexJob represents.'
              github:
                properties:
                  repository:
                    maxLength: 140
                    type: string
                    x-kubernetes-validations:
                    - message: write owner/name, such as acme/app, and not a URL
                      rule: self.matches('^[A-Za-z0-9_-]+/[.]*[A-Za-z0-9_-][A-Za-z0-9._-]*$')
                    description: The repository. For a scale set's job, this and the next fields are set only if
                      GitHub sent them.
                  apiUrl:
                    maxLength: 2048
                    pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with no
                      spaces
                    type: string
                  runId:
                    type: integer
                  jobId:
                    type: integer
                  workflow:
                    maxLength: 512
                    type: string
                  name:
                    maxLength: 512
                    type: string
                  url:
                    maxLength: 512
                    type: string
                  pool:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                    description: The Pool whose scale set GitHub assigned the job to.
                  assignment:
                    maxLength: 512
                    type: string
                    description: The scale set's ID for the job.
                  unnamed:
                    type: integer
                    description: Set on a placeholder for a job that the scale set has counted but not yet identified.
                required:
                - apiUrl
                type: object
                description: 'Set by the operator: the GitHub Actions job that this QexJob represents.'
              upkeep:
                properties:
                  slot:
                    minimum: 1
                    type: integer
                  reseed:
                    description: Also mount slot 1's cache, read-only.
                    type: boolean
                required:
                - slot
                type: object
                description: 'Set by the operator: this job maintains one of its Profile''s caches.'
              matrixOf:
                properties:
                  job:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and
                      . that begins and ends with a letter or a digit
                    type: string
                  token:
                    description: The `status.matrix.token` of the matrix job.
                    maxLength: 512
                    type: string
                  submitted:
                    format: date-time
                    maxLength: 40
                    type: string
                  order:
                    description: With `submitted`, the matrix job's place in the queue, which this job inherits.
                    type: integer
                required:
                - job
                - token
                - submitted
                - order
                type: object
                description: 'Set by the operator: this job is one combination of another job''s `matrix`.'
            type: object
          status:
            properties:
              phase:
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
                description: Where the job is in its life. A final phase never changes.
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
                description: Why the job waits, or how it ended, in one word.
              message:
                description: The cause in a sentence, and what you can do. The wording may change between releases.
                maxLength: 2048
                type: string
              blockedBy:
                description: The objects that the message names as blockers. Empty for a job far back in the queue.
                items:
                  properties:
                    kind:
                      description: A Kubernetes kind, such as QexJob, QexQueue, Pool or Node, or one of Lock, Team
                        and NodeGroup.
                      maxLength: 512
                      type: string
                    namespace:
                      description: Empty for a cluster-wide object, a team, or a lock that a Queue declares.
                      maxLength: 512
                      type: string
                    name:
                      maxLength: 512
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 8
                type: array
              queue:
                maxLength: 512
                type: string
                description: The Queue of the job's Pool, if that differs from `spec.queue`.
              claim:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
                description: The job's total request, including sidecars.
              claimSource:
                additionalProperties:
                  enum:
                  - Job
                  - Profile
                  - Learned
                  - Measured
                  - Queue
                  - Grown
                  type: string
                maxProperties: 64
                type: object
                description: Where each resource in `claim` came from.
              usage:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
                description: What the running attempt uses, to within 25%.
              peak:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
                description: The last attempt's peak memory and average CPU, if they were sampled.
              team:
                maxLength: 512
                type: string
                description: The job's team, if its Queue has `fairShare`.
              priority:
                type: integer
                description: The effective priority, if `maxPriority` lowers `spec.priority`.
              prediction:
                properties:
                  likely:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                  longest:
                    description: A cautious prediction, which backfill uses.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                  basis:
                    enum:
                    - History
                    - ExpectedRunTime
                    - Timeout
                    type: string
                required:
                - likely
                - longest
                - basis
                type: object
                description: The predicted running time, as of the last change of the reason.
              estimatedStart:
                format: date-time
                maxLength: 40
                type: string
                description: When the job should start. Set for the first 32 in line, if it is known, to within
                  1m or 20% of the wait.
              firstEstimatedStart:
                format: date-time
                maxLength: 40
                type: string
              estimatedEnd:
                format: date-time
                maxLength: 40
                type: string
                description: When the job should end, as predicted at its start.
              backfilled:
                description: The job started in capacity reserved for an earlier job, because it should not delay
                  that job.
                type: boolean
              backfillUntil:
                format: date-time
                maxLength: 40
                type: string
                description: After this time, no job is backfilled ahead of this job.
              passedBy:
                description: How many later jobs started while this job was the head of the Queue.
                maximum: 2147483647
                minimum: 0
                type: integer
              blockedSince:
                format: date-time
                maxLength: 40
                type: string
                description: When the job first became the head of the Queue.
              attempts:
                maximum: 2147483647
                minimum: 0
                type: integer
              runner:
                maxLength: 512
                type: string
                description: The name of the job's latest Pod, container or process.
              logFile:
                maxLength: 2048
                type: string
                description: 'For the process backend: the path of the log on the operator''s host.'
              startedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When the job's command first started.
              waited:
                maxLength: 32
                x-kubernetes-int-or-string: true
                description: How long the job waited to start, excluding dependencies, pauses, approvals and releases.
              finishedAt:
                format: date-time
                maxLength: 40
                type: string
              exitCode:
                type: integer
              causedBy:
                maxLength: 512
                type: string
                description: The job that caused this job to be skipped or cancelled, or whose result a duplicate
                  took.
              forced:
                description: The job was larger than the budget, so it ran alone.
                type: boolean
              outputs:
                additionalProperties:
                  maxLength: 4096
                  type: string
                maxProperties: 64
                type: object
                description: The KEY=VALUE lines that the job wrote to $QEX_OUTPUTS.
              outputsCut:
                description: The job wrote too many outputs, so none is passed to other jobs.
                type: boolean
              earlierAttempts:
                description: Where to find the logs of earlier attempts.
                items:
                  properties:
                    number:
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    runner:
                      maxLength: 512
                      type: string
                    backend:
                      enum:
                      - kubernetes
                      - docker
                      - process
                      type: string
                    machine:
                      maxLength: 512
                      type: string
                    logFile:
                      maxLength: 2048
                      type: string
                    exitCode:
                      type: integer
                    admittedAt:
                      format: date-time
                      maxLength: 40
                      type: string
                    endedAt:
                      format: date-time
                      maxLength: 40
                      type: string
                    request:
                      additionalProperties:
                        maxLength: 40
                        type: string
                      type: object
                      description: What the job's own container requested in that attempt.
                  required:
                  - number
                  - runner
                  - backend
                  type: object
                maxItems: 16
                type: array
              approval:
                properties:
                  since:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the job began to wait for approval.
                  by:
                    maxLength: 512
                    type: string
                  at:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the operator saw the approval.
                  policySince:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the admission policies that check the approval came into force, if that was
                      after the job was created.
                type: object
              matrix:
                properties:
                  token:
                    description: The suffix of the names of the matrix's jobs.
                    maxLength: 512
                    type: string
                  total:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  made:
                    description: All of the matrix's jobs have been created. None will be created again.
                    type: boolean
                  succeeded:
                    description: The indexes of the jobs that succeeded.
                    items:
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    maxItems: 256
                    type: array
                  unsuccessful:
                    description: The indexes of the jobs that did not succeed, or were deleted.
                    items:
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    maxItems: 256
                    type: array
                  failure:
                    properties:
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
                        maxLength: 2048
                        type: string
                      by:
                        maxLength: 512
                        type: string
                    required:
                    - reason
                    - message
                    type: object
                    description: Why the matrix will not succeed.
                required:
                - token
                - total
                type: object
              workspace:
                maxLength: 512
                type: string
                description: The name of the volume or folder that holds the run's workspace.
              releases:
                description: One row for each dependency that must be released, and for each entry of `awaits`.
                items:
                  properties:
                    dependency:
                      description: The job whose work must be released. Empty for an entry of `awaits`.
                      maxLength: 512
                      type: string
                    target:
                      maxLength: 512
                      type: string
                    repository:
                      maxLength: 512
                      type: string
                    branch:
                      maxLength: 512
                      type: string
                    commit:
                      maxLength: 512
                      type: string
                    wanted:
                      description: The versions that an entry of `awaits` accepts.
                      maxLength: 512
                      type: string
                    answer:
                      enum:
                      - released
                      - not-released
                      - awaiting-human-step
                      - not-landed
                      - not-answered
                      - no-answer-yet
                      type: string
                    version:
                      description: The release that contains the work.
                      maxLength: 512
                      type: string
                    message:
                      maxLength: 2048
                      type: string
                    instructions:
                      maxLength: 4000
                      type: string
                    probed:
                      description: The target has a probe, or had one when it was last seen.
                      type: boolean
                    since:
                      format: date-time
                      maxLength: 40
                      type: string
                    releasedAt:
                      format: date-time
                      maxLength: 40
                      type: string
                    work:
                      properties:
                        landing:
                          maxLength: 512
                          type: string
                        changeRequest:
                          maxLength: 512
                          type: string
                        version:
                          maxLength: 512
                          type: string
                        landed:
                          properties:
                            at:
                              format: date-time
                              maxLength: 40
                              type: string
                            commit:
                              maxLength: 512
                              type: string
                            landing:
                              description: The value of `spec.landing` that this record is based on.
                              maxLength: 512
                              type: string
                            baselines:
                              items:
                                properties:
                                  target:
                                    maxLength: 512
                                    type: string
                                  version:
                                    description: The newest version when the work landed. Empty if there was none.
                                    maxLength: 512
                                    type: string
                                required:
                                - target
                                type: object
                              maxItems: 32
                              type: array
                              x-kubernetes-list-map-keys:
                              - target
                              x-kubernetes-list-type: map
                          required:
                          - at
                          type: object
                        unusable:
                          description: The name of an output that is unusable, because it is not one word.
                          maxLength: 512
                          type: string
                      type: object
                      description: What the dependency reported. This is kept even if that job is deleted.
                  required:
                  - answer
                  type: object
                maxItems: 288
                type: array
              observedGeneration:
                type: integer
              conditions:
                description: 'Admitted, Complete, Failed (any other final phase) and Finished. For Flux and Helm:
                  Reconciling, Stalled.'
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
              order:
                type: integer
                description: Breaks ties between jobs created in the same second.
              run:
                properties:
                  submitted:
                    format: date-time
                    maxLength: 40
                    type: string
                  order:
                    type: integer
                required:
                - submitted
                - order
                type: object
                description: When the run's first job was submitted. `inOrder` and `supersede` compare this.
              withdrawal:
                properties:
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
                    maxLength: 2048
                    type: string
                  by:
                    maxLength: 512
                    type: string
                required:
                - reason
                - message
                type: object
                description: Why the operator is cancelling the job.
              counted:
                description: The job's matrix has recorded this job, and will not create it again.
                type: boolean
              admission:
                properties:
                  number:
                    description: Counts the job's admissions, including those that never started.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  runner:
                    description: The Pod, container or process that the attempt runs in.
                    maxLength: 512
                    type: string
                  at:
                    format: date-time
                    maxLength: 40
                    type: string
                  backend:
                    enum:
                    - kubernetes
                    - docker
                    - process
                    type: string
                  machine:
                    maxLength: 512
                    type: string
                    description: The node where qex found capacity. Kubernetes may choose another node.
                  request:
                    additionalProperties:
                      maxLength: 40
                      type: string
                    description: What the job's own container requests.
                    type: object
                  memoryLimit:
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                  locks:
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 32
                    type: array
                  profile:
                    maxLength: 512
                    type: string
                  pool:
                    maxLength: 512
                    type: string
                  slot:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  warm:
                    description: The job was given to a runner that was already running.
                    type: boolean
                  passed:
                    description: The earlier jobs that this job bypassed.
                    items:
                      properties:
                        uid:
                          maxLength: 512
                          type: string
                        passedBy:
                          description: How often that job has been bypassed, including by this admission.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      required:
                      - uid
                      - passedBy
                      type: object
                    maxItems: 2
                    type: array
                  startedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                  timedOut:
                    description: The attempt is being stopped, because it reached `timeout`.
                    type: boolean
                  expiring:
                    description: The attempt is being stopped, because it did not start within `maxQueueTime`.
                    type: boolean
                  takenBack:
                    description: The autoscaler will not add a node, so the Pod is being deleted unless it has got
                      one.
                    type: boolean
                  preemptedBy:
                    maxLength: 512
                    type: string
                    description: The job for which this attempt was preempted.
                required:
                - number
                - runner
                - at
                - backend
                - request
                - memoryLimit
                type: object
                description: The latest admission.
              external:
                properties:
                  createdAt:
                    description: When the external workload was created. This decides the job's place in line.
                    format: date-time
                    maxLength: 40
                    type: string
                  pods:
                    description: The Pods that run at the same time, grouped by size and node selection.
                    items:
                      properties:
                        count:
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        request:
                          additionalProperties:
                            maxLength: 40
                            type: string
                          description: 'The requests of one Pod. For a Job, only those of the first container: `template`
                            has the others.'
                          type: object
                        template:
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
                          description: The parts of the Pods' spec that decide their size and their nodes.
                      required:
                      - count
                      - request
                      type: object
                    maxItems: 32
                    type: array
                  unqueued:
                    description: True if the workload started without waiting for its turn.
                    type: boolean
                  endless:
                    description: True if the workload is not meant to end, like a Pod of a Deployment, StatefulSet
                      or DaemonSet.
                    type: boolean
                  staggered:
                    description: True if the Job starts when one Pod fits, because the nodes or a ResourceQuota
                      cannot take all at once.
                    type: boolean
                  replaces:
                    maxLength: 512
                    type: string
                    description: In a rollout, the QexJob of a running Pod that stops only once this one is ready.
                  machines:
                    description: The node on which each Pod was expected to run.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 256
                    type: array
                  generation:
                    description: The Job's metadata.generation at its admission.
                    type: integer
                  podsEnded:
                    description: How many Pods had ended before the admission.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - createdAt
                type: object
                description: What the operator knows about the external workload. Without this, `spec.external`
                  has no effect.
              retries:
                properties:
                  exit:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  outOfMemory:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  disruption:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  preemption:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  start:
                    description: How many admissions in a row could not start, such as for a quota.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                description: Retries used so far.
              delay:
                properties:
                  until:
                    format: date-time
                    maxLength: 40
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
                  cause:
                    maxLength: 2048
                    type: string
                required:
                - until
                - reason
                - cause
                type: object
                description: When the next attempt may start, and why it is delayed.
              requeuedAt:
                format: date-time
                maxLength: 40
                type: string
              keepsLocks:
                description: The job is between attempts, and still holds its locks.
                type: boolean
              grownMemory:
                maxLength: 32
                x-kubernetes-int-or-string: true
                description: The memory request, as raised after out-of-memory kills.
              dependencies:
                description: The jobs that the names in `needs` and `after` refer to.
                items:
                  properties:
                    name:
                      maxLength: 512
                      type: string
                    uid:
                      maxLength: 512
                      type: string
                    phase:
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
                      description: How that job ended. This is kept even if that job is deleted.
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
                      description: 'Set only for reasons that dependent jobs inherit: ConditionFalse and Superseded.'
                    outputs:
                      additionalProperties:
                        maxLength: 4096
                        type: string
                      maxProperties: 64
                      type: object
                      description: The outputs of that job that this job reads.
                    outputsCut:
                      type: boolean
                  required:
                  - name
                  - uid
                  type: object
                maxItems: 512
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              duplicateOf:
                properties:
                  name:
                    maxLength: 512
                    type: string
                  uid:
                    maxLength: 512
                    type: string
                  phase:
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
                    description: How that job ended. This is kept even if that job is deleted.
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
                    description: 'Set only for reasons that dependent jobs inherit: ConditionFalse and Superseded.'
                  outputs:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    maxProperties: 64
                    type: object
                    description: The outputs of that job that this job reads.
                  outputsCut:
                    type: boolean
                required:
                - name
                - uid
                type: object
              boundBy:
                maxLength: 512
                type: string
                description: This job's UID when `dependencies` was set. If a restore from backup changes the UID,
                  they are set again.
              hold:
                properties:
                  since:
                    format: date-time
                    maxLength: 40
                    type: string
                  reportedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                  earlier:
                    description: The total length of earlier holds.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                  shared:
                    description: This job is held only because a job that it waits for is held.
                    type: boolean
                type: object
                description: Time spent waiting for a release, or for a job that awaits a release or approval. `maxQueueTime`
                  ignores it.
              landed:
                properties:
                  at:
                    format: date-time
                    maxLength: 40
                    type: string
                  commit:
                    maxLength: 512
                    type: string
                  landing:
                    description: The value of `spec.landing` that this record is based on.
                    maxLength: 512
                    type: string
                  baselines:
                    items:
                      properties:
                        target:
                          maxLength: 512
                          type: string
                        version:
                          description: The newest version when the work landed. Empty if there was none.
                          maxLength: 512
                          type: string
                      required:
                      - target
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - target
                    x-kubernetes-list-type: map
                required:
                - at
                type: object
                description: When and where this job's own work landed.
              movesPin:
                description: The job was queued again to replace a git pin with a released version.
                type: boolean
              commitStatus:
                properties:
                  outcome:
                    enum:
                    - Posted
                    - Overtaken
                    - Abandoned
                    type: string
                    description: Posted, Overtaken by a newer run, or Abandoned. Unset while the final status is
                      still to be posted.
                  end:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the run ended. A rerun that ends later gets a new status.
                  jobs:
                    description: How many jobs the run has had, so that a deleted job is noticed. 0 for a run from
                      `qex submit -f`.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                description: Whether the final commit status has been posted.
              notify:
                description: The Queue's `onStop` webhook has not been called for this job yet.
                type: boolean
            type: object
            x-kubernetes-map-type: atomic
            default:
              observedGeneration: -1
        required:
        - spec
