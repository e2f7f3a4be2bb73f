# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: qexjobs.qex.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: qexqueues.qex.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: Profile
    plural: profiles
    singular: profile
    shortNames:
    - qexprofile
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
    - name: Image
      type: string
      jsonPath: .spec.image
    - name: Slots
      type: integer
      jsonPath: .spec.slots
    - name: Idle
      type: integer
      jsonPath: .status.idle
    - name: Busy
      type: integer
      jsonPath: .status.busy
    - name: Queued
      type: integer
      jsonPath: .status.queued
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    schema:
      openAPIV3Schema:
        type: object
        description: A template for jobs and runners (image, resources, Pod settings, cache), with a limit on how
          many run at once.
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
          spec:
            properties:
              image:
                maxLength: 512
                type: string
                description: The container image. The process backend needs none.
              resources:
                description: What each job or runner requests, unless the job sets its own.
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
              slots:
                maximum: 100000
                minimum: 0
                type: integer
                description: 'How many jobs and runners may use the Profile at once. Default: no limit.'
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
                description: Pod settings, merged by name. The container `job` may set mounts, a security context
                  and a CPU limit.
              cache:
                properties:
                  mountPath:
                    maxLength: 4096
                    pattern: ^/[^\x00-\x1f:]+$|$^ write an absolute path such as /cache, with no colon
                    type: string
                  size:
                    default: 10Gi
                    description: The size of each PersistentVolumeClaim. Docker volumes have no size limit.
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
                  reseed:
                    description: Copy slot 1's cache to the other slots after slot 1 has run a job.
                    type: boolean
                required:
                - mountPath
                type: object
                description: Give each slot a persistent volume named `cache`, which outlives the slot's runners.
              upkeep:
                properties:
                  command:
                    description: The command to run in the Profile's image, once for each slot's cache.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                  every:
                    description: How often to run the command.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                  timeout:
                    default: 30m
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                required:
                - command
                - every
                type: object
                description: A command that maintains the caches, such as by pruning them, while the Profile is
                  idle.
            type: object
            x-kubernetes-validations:
            - message: with a cache, set slots to at most 256, because each slot gets a volume
              rule: '!has(self.cache) || has(self.slots) && self.slots <= 256'
            - message: 'upkeep needs a cache: add one, or remove upkeep'
              rule: '!has(self.upkeep) || has(self.cache)'
            default: {}
          status:
            properties:
              idle:
                maximum: 2147483647
                minimum: 0
                type: integer
              busy:
                maximum: 2147483647
                minimum: 0
                type: integer
              queued:
                maximum: 2147483647
                minimum: 0
                type: integer
              cache:
                properties:
                  queue:
                    description: The Queue that last used the caches. Upkeep runs there.
                    maxLength: 512
                    type: string
                  slotsUsed:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  firstUsedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                  usedSinceUpkeep:
                    type: boolean
                  seedChangedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When slot 1 first ran a job since the last reseed.
                  lastUpkeepAt:
                    format: date-time
                    maxLength: 40
                    type: string
                  lastReseedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                  round:
                    properties:
                      startedAt:
                        format: date-time
                        maxLength: 40
                        type: string
                      reseed:
                        type: boolean
                      slots:
                        items:
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        maxItems: 256
                        type: array
                    required:
                    - startedAt
                    - slots
                    type: object
                    description: The upkeep or reseed in progress.
                  failure:
                    maxLength: 2048
                    type: string
                    description: Why the last upkeep or reseed failed.
                required:
                - queue
                - slotsUsed
                - firstUsedAt
                type: object
              observedGeneration:
                type: integer
              conditions:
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: Pool
    plural: pools
    singular: pool
    shortNames:
    - qexpool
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
    - name: Profile
      type: string
      jsonPath: .spec.profile
    - name: Idle
      type: integer
      jsonPath: .status.idle
    - name: Busy
      type: integer
      jsonPath: .status.busy
    - name: Queued
      type: integer
      jsonPath: .status.queued
    - name: Slots
      type: integer
      jsonPath: .status.slots
    - name: Backoff
      type: string
      jsonPath: .status.backoff.until
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    schema:
      openAPIV3Schema:
        type: object
        description: Runners of one Profile that serve jobs by label, including GitHub Actions jobs. Some are kept
          warm.
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
          spec:
            properties:
              profile:
                description: The Profile that gives the runners their image and size.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and .
                  that begins and ends with a letter or a digit
                type: string
              labels:
                description: 'The Pool serves jobs whose labels are all in this list, ignoring case.


                  A GitHub Pool adds self-hosted by default.'
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              queue:
                default: default
                description: The Queue whose budget the runners use.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits, - and .
                  that begins and ends with a letter or a digit
                type: string
              warm:
                default: 1
                description: How many idle runners to keep ready.
                maximum: 1000
                minimum: 0
                type: integer
              maxWarm:
                maximum: 1000
                minimum: 0
                type: integer
                description: Lets the Pool keep up to this many idle runners when it expects jobs. `warm` is then
                  the minimum.
              warmFor:
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
                description: Keeps warm runners only for this long after the Pool's last job.
              idleTimeout:
                default: 5m
                description: How long a runner may stay idle when the Pool has more idle runners than it wants.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')'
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
                description: While this is set, no job of the Pool starts or expires. Write `{}` to pause without
                  a reason.
              github:
                properties:
                  repository:
                    maxLength: 140
                    type: string
                    x-kubernetes-validations:
                    - message: write owner/name, such as acme/app, and not a URL
                      rule: self.matches('^[A-Za-z0-9_-]+/[.]*[A-Za-z0-9_-][A-Za-z0-9._-]*$')
                    description: The repository to serve, as owner/name. qex polls it, unless `scaleSet` is set.
                  organization:
                    maxLength: 100
                    type: string
                    x-kubernetes-validations:
                    - message: write only the name, such as acme, and not a URL
                      rule: self.matches('^[A-Za-z0-9_-]+$')
                    description: The organization to serve. The Pool is then a scale set.
                  enterprise:
                    maxLength: 100
                    type: string
                    x-kubernetes-validations:
                    - message: write only the name, such as acme, and not a URL
                      rule: self.matches('^[A-Za-z0-9_-]+$')
                    description: The enterprise to serve. The Pool is then a scale set.
                  scaleSet:
                    properties:
                      name:
                        maxLength: 128
                        minLength: 1
                        type: string
                        description: 'The set''s name, also usable in `runs-on`. An existing set is adopted. Default:
                          the Pool''s name and a suffix.'
                      runnerGroup:
                        maxLength: 128
                        minLength: 1
                        type: string
                        description: 'The runner group on GitHub, which must exist. Default: GitHub''s default group.'
                      capacity:
                        maximum: 10000
                        minimum: 1
                        type: integer
                        description: 'How many jobs GitHub may assign at a time, including running jobs. Default:
                          the Profile''s slots, or 1,000.'
                      selfHosted:
                        default: true
                        description: Gives the set the label self-hosted. The set then also takes jobs that ask
                          only for that label.
                        type: boolean
                    type: object
                    description: Makes the Pool a runner scale set, to which GitHub assigns jobs. Write `{}` for
                      the defaults.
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
                    description: GitHub's API. For Enterprise Server, write https://HOST/api/v3.
                    maxLength: 2048
                    pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with no
                      spaces
                    type: string
                  pollInterval:
                    default: 15s
                    description: How often qex polls the repository. For a scale set, how often qex reads GitHub's
                      count of jobs.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                  command:
                    default:
                    - /home/runner/run.sh
                    description: The command that starts GitHub's runner in the Profile's image.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                  commitStatus:
                    description: When a job has waited for a minute, posts the reason as a status on the job's commit.
                    type: boolean
                required:
                - secretRef
                type: object
                x-kubernetes-validations:
                - message: write exactly one of repository, organization and enterprise
                  rule: '[has(self.repository), has(self.organization), has(self.enterprise)].exists_one(x, x)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: 'has(self.repository) ? has(oldSelf.repository) && self.repository == oldSelf.repository
                    : !has(oldSelf.repository)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: 'has(self.organization) ? has(oldSelf.organization) && self.organization == oldSelf.organization
                    : !has(oldSelf.organization)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: 'has(self.enterprise) ? has(oldSelf.enterprise) && self.enterprise == oldSelf.enterprise
                    : !has(oldSelf.enterprise)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: 'has(self.apiUrl) ? has(oldSelf.apiUrl) && self.apiUrl == oldSelf.apiUrl : !has(oldSelf.apiUrl)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: '!has(self.repository) || has(self.scaleSet) == has(oldSelf.scaleSet)'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: '(has(self.scaleSet) && has(self.scaleSet.name) ? self.scaleSet.name : '''') == (has(oldSelf.scaleSet)
                    && has(oldSelf.scaleSet.name) ? oldSelf.scaleSet.name : '''')'
                - message: 'you cannot change where a Pool registers its runners: create another Pool'
                  rule: '(has(self.scaleSet) && has(self.scaleSet.runnerGroup) ? self.scaleSet.runnerGroup : '''')
                    == (has(oldSelf.scaleSet) && has(oldSelf.scaleSet.runnerGroup) ? oldSelf.scaleSet.runnerGroup
                    : '''')'
                description: Makes the Pool serve GitHub Actions jobs. It then serves no QexJobs that users submit.
              priority:
                default: 0
                description: The priority of the Pool's GitHub jobs. A change applies only to new jobs.
                maximum: 2147483647
                minimum: -2147483648
                type: integer
            required:
            - profile
            type: object
            x-kubernetes-validations:
            - message: 'you cannot change where a Pool registers its runners: create another Pool'
              rule: has(self.github) == has(oldSelf.github)
            - message: 'only a GitHub Pool has a priority: set priority on the QexJobs instead'
              rule: has(self.github) || !has(self.priority) || self.priority == 0
            - message: 'maxWarm is less than warm, which is 1 by default: raise maxWarm, or lower warm'
              rule: '!has(self.maxWarm) || self.maxWarm >= self.warm'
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
              runners:
                items:
                  properties:
                    name:
                      maxLength: 512
                      type: string
                    slot:
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    busy:
                      type: boolean
                    since:
                      format: date-time
                      maxLength: 40
                      type: string
                      description: When an idle runner was created.
                  required:
                  - name
                  - busy
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              idle:
                maximum: 2147483647
                minimum: 0
                type: integer
              starting:
                maximum: 2147483647
                minimum: 0
                type: integer
              busy:
                maximum: 2147483647
                minimum: 0
                type: integer
              queued:
                maximum: 2147483647
                minimum: 0
                type: integer
              slots:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: The Profile's `slots`.
              claim:
                additionalProperties:
                  maxLength: 40
                  type: string
                type: object
                description: What each of the Pool's runners requests.
              backoff:
                properties:
                  until:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When the Pool tries again. Unset while it is trying a runner.
                  failures:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  cause:
                    maxLength: 2048
                    type: string
                  revision:
                    description: A hash of the Pool and its Profile. Editing either one ends the backoff.
                    maxLength: 512
                    type: string
                  unanswered:
                    description: True if a poll of GitHub failed during the backoff. The next successful poll ends
                      the backoff.
                    type: boolean
                required:
                - failures
                - cause
                - revision
                type: object
                description: Set when runners fail. It is cleared when a runner takes a job.
              cold:
                properties:
                  revision:
                    description: A hash of the Profile that was tried.
                    maxLength: 512
                    type: string
                  cause:
                    maxLength: 2048
                    type: string
                required:
                - revision
                - cause
                type: object
                description: Why no runner is kept warm.
              warmTarget:
                properties:
                  runners:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  reason:
                    description: What decided the number. Only release 0.2.0 wrote `HourOfWeek`.
                    enum:
                    - Least
                    - RecentJobs
                    - HourOfWeek
                    - JobsAboutToBeFree
                    type: string
                  message:
                    maxLength: 2048
                    type: string
                required:
                - runners
                - reason
                - message
                type: object
                description: 'With `maxWarm`: how many idle runners the Pool wants now, and why.'
              demand:
                properties:
                  lastBurstAt:
                    description: When the last burst began. A burst is the jobs that get a runner within one minute.
                    format: date-time
                    maxLength: 40
                    type: string
                  sizes:
                    description: The number of jobs in each recent burst.
                    items:
                      minimum: 1
                      type: integer
                    maxItems: 32
                    minItems: 1
                    type: array
                  recent:
                    description: A count of bursts that halves every hour, as of `lastBurstAt`.
                    minimum: 0
                    type: number
                required:
                - lastBurstAt
                - sizes
                - recent
                type: object
                description: 'With `maxWarm`: a summary of the Pool''s recent jobs.'
              lastJobAt:
                format: date-time
                maxLength: 40
                type: string
              rateLimitedUntil:
                format: date-time
                maxLength: 40
                type: string
                description: When GitHub's rate limit allows the next poll.
              scaleSet:
                properties:
                  name:
                    description: The set's name, which `runs-on` may use.
                    maxLength: 512
                    type: string
                  id:
                    type: integer
                    description: The set's id on GitHub. Unset until qex has found or created the set.
                  capacity:
                    description: How many jobs qex currently lets GitHub assign to the set.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - name
                - capacity
                type: object
              check:
                properties:
                  request:
                    description: The value of the annotation qex.dev/check that this answers.
                    maxLength: 512
                    type: string
                  steps:
                    description: The steps that were tried. The check stops at the first step that fails.
                    items:
                      properties:
                        name:
                          maxLength: 512
                          type: string
                        passed:
                          type: boolean
                        message:
                          maxLength: 2048
                          type: string
                      required:
                      - name
                      - passed
                      - message
                      type: object
                    maxItems: 16
                    type: array
                required:
                - request
                type: object
                description: The operator's part of the last `qex check pool`.
              observedGeneration:
                type: integer
              conditions:
                description: Ready and Paused.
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
        required:
        - spec
        x-kubernetes-validations:
        - message: shorten the name to 63 characters, because qex uses it as a label value
          rule: self.metadata.name.size() <= 63
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releasetargets.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: ReleaseTarget
    plural: releasetargets
    singular: releasetarget
    shortNames:
    - qexrt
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
    - name: Style
      type: string
      jsonPath: .status.style
    - name: Latest
      type: string
      jsonPath: .status.latest
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    schema:
      openAPIV3Schema:
        type: object
        description: Something that a repository releases, such as a package or an image, and how to detect a new
          release.
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
          spec:
            properties:
              repository:
                maxLength: 255
                pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no leading -
                type: string
                description: The repository that this target is released from, spelled as in its jobs' `repository`.
              default:
                type: boolean
                description: Use this target for the repository when a job names none.
              probe:
                properties:
                  interval:
                    default: 1m
                    description: How often to probe while a job waits. The minimum is one second.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                  timeout:
                    default: 1m
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds, more
                        than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$'')
                        && self.matches(''[1-9]'')'
                  prereleases:
                    description: Count pre-releases as releases.
                    type: boolean
                  http:
                    properties:
                      url:
                        description: A URL that returns one version as plain text, or returns JSON.
                        maxLength: 2048
                        pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with
                          no spaces
                        type: string
                      jsonPath:
                        maxLength: 512
                        type: string
                        description: A JSONPath that selects a version, or a list of versions.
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
                        description: A Secret with `token`, or with `username` and `password`.
                    required:
                    - url
                    type: object
                  oci:
                    properties:
                      repository:
                        description: Such as registry.example/acme/engine. For a registry without TLS, begin with
                          http://.
                        maxLength: 255
                        pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no leading
                          -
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
                        description: A Secret with `username` and `password`, or an image pull Secret.
                    required:
                    - repository
                    type: object
                  git:
                    properties:
                      url:
                        description: The repository whose tags are the releases.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL that begins https://, http:// or git://
                          rule: self.matches('^(https?|git)://[!-~]+$')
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
                        description: A Secret with `token`, or with `username` and `password`.
                    required:
                    - url
                    type: object
                  github:
                    properties:
                      repository:
                        description: The repository, as owner/name.
                        maxLength: 140
                        type: string
                        x-kubernetes-validations:
                        - message: write owner/name, such as acme/app, and not a URL
                          rule: self.matches('^[A-Za-z0-9_-]+/[.]*[A-Za-z0-9_-][A-Za-z0-9._-]*$')
                      apiUrl:
                        default: https://api.github.com
                        maxLength: 2048
                        pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with
                          no spaces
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
                        description: A Secret with the same keys as a GitHub Pool's.
                    required:
                    - repository
                    type: object
                  job:
                    properties:
                      image:
                        maxLength: 512
                        type: string
                        description: The container image. The process backend needs none.
                      command:
                        description: A command that prints the latest version, or nothing if there is no release,
                          and exits with 0.
                        items:
                          maxLength: 65536
                          type: string
                        maxItems: 1024
                        minItems: 1
                        type: array
                    required:
                    - command
                    type: object
                type: object
                x-kubernetes-validations:
                - message: write exactly one of http, oci, git, github, job
                  rule: '[has(self.http), has(self.oci), has(self.git), has(self.github), has(self.job)].exists_one(x,
                    x)'
                description: How to find out which versions are released.
              humanStep:
                properties:
                  action:
                    description: What a person must do, such as "upload it to the store".
                    maxLength: 512
                    minLength: 1
                    type: string
                required:
                - action
                type: object
                description: 'Instead of `probe`: a person makes the release, and then runs `qex acknowledge`.'
              instructions:
                maxLength: 4000
                type: string
                description: A Jinja template that tells waiting jobs how to adopt the release.
            type: object
            x-kubernetes-validations:
            - message: write either probe or humanStep, and not both
              rule: has(self.probe) != has(self.humanStep)
          status:
            properties:
              style:
                maxLength: 512
                type: string
                description: The kind of probe, or `human`.
              latest:
                maxLength: 512
                type: string
              lastProbeAt:
                format: date-time
                maxLength: 40
                type: string
              failingSince:
                format: date-time
                maxLength: 40
                type: string
              waiting:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: How many jobs wait for this target.
              observedGeneration:
                type: integer
              conditions:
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
        required:
        - spec
        x-kubernetes-validations:
        - message: shorten the name to 63 characters, because qex uses it as a label value
          rule: self.metadata.name.size() <= 63
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logtails.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: LogTail
    plural: logtails
    singular: logtail
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: The last log lines of a failed attempt, named after its Pod. It is deleted with its job.
        properties:
          text:
            type: string
            maxLength: 32768
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queueusages.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Cluster
  names:
    kind: QueueUsage
    plural: queueusages
    singular: queueusage
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: Each team's usage of a Queue on one day (UTC). Read it with `qex usage`. CPU is in core-hours,
          and memory in GiB-hours.
        required:
        - of
        - day
        - until
        - rows
        properties:
          of:
            type: string
          day:
            type: string
            format: date
          until:
            type: string
            format: date-time
            description: Usage is counted up to this time.
          rows:
            type: array
            maxItems: 256
            items:
              type: object
              required:
              - name
              properties:
                name:
                  type: string
                jobs:
                  type: integer
                  minimum: 0
                cpuHoursClaimed:
                  type: number
                  minimum: 0
                cpuHoursUsed:
                  type: number
                  minimum: 0
                memoryHoursClaimed:
                  type: number
                  minimum: 0
                memoryHoursUsed:
                  type: number
                  minimum: 0
                waitSeconds:
                  type: number
                  minimum: 0
                longestWaitSeconds:
                  type: number
                  minimum: 0
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolusages.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: qex.dev
  scope: Namespaced
  names:
    kind: PoolUsage
    plural: poolusages
    singular: poolusage
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: Each repository's usage of a Pool on one day (UTC). Read it with `qex usage`. CPU is in core-hours,
          and memory in GiB-hours.
        required:
        - of
        - day
        - until
        - rows
        properties:
          of:
            type: string
          day:
            type: string
            format: date
          until:
            type: string
            format: date-time
            description: Usage is counted up to this time.
          rows:
            type: array
            maxItems: 256
            items:
              type: object
              required:
              - name
              properties:
                name:
                  type: string
                jobs:
                  type: integer
                  minimum: 0
                cpuHoursClaimed:
                  type: number
                  minimum: 0
                cpuHoursUsed:
                  type: number
                  minimum: 0
                memoryHoursClaimed:
                  type: number
                  minimum: 0
                memoryHoursUsed:
                  type: number
                  minimum: 0
                waitSeconds:
                  type: number
                  minimum: 0
                longestWaitSeconds:
                  type: number
                  minimum: 0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: jobs.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - qexjobs
  matchConditions:
  - name: concerned
    expression: (oldObject == null || object.?spec != oldObject.?spec) && (!(oldObject != null || (object.metadata.name.size()
      <= 63)) || !(oldObject != null || ([has(object.spec.command) || has(object.spec.args) && !has(object.spec.script),
      has(object.spec.script), has(object.spec.github), has(object.spec.external)].exists_one(x, x))) || !(oldObject
      != null || (!has(object.spec.script) || !has(object.spec.args))) || !(oldObject != null || (!has(object.spec.profile)
      || object.spec.?runsOn.orValue([]).size() == 0)) || !(oldObject != null || (object.spec.?consumes.orValue({}).all(d,
      d in object.spec.?needs.orValue([])))) || !(oldObject != null || (!object.spec.?preemptible.orValue(false)
      || object.spec.?retries.orValue(1) > 0)) || !(oldObject != null || (!has(object.spec.dedupeWindow) || has(object.spec.dedupeKey)))
      || !(oldObject == null || (['command', 'args', 'script', 'image', 'profile', 'runsOn', 'env', 'envFrom', 'workingDir',
      'podTemplate', 'queue', 'preemptible', 'needs', 'after', 'locks', 'timeout', 'retries', 'oomRetries', 'disruptionRetries',
      'pipeline', 'dedupeKey', 'dedupeWindow', 'learnKey', 'workspace', 'when', 'matrix', 'supersede', 'inOrder',
      'commitStatus', 'repository', 'consumes', 'awaits', 'draft', 'session', 'external', 'github', 'upkeep', 'matrixOf'].filter(k,
      object.spec[?k] != oldObject.spec[?k] && !(k in ['queue', 'locks', 'learnKey', 'preemptible'] && has(oldObject.spec.external)
      && oldObject.?status.?phase.orValue('Queued') == 'Queued')).size() == 0)) || !(oldObject == null || (!oldObject.spec.?cancel.orValue(false)
      || object.spec.?cancel.orValue(false))) || !(oldObject == null || (has(object.spec.approval) == has(oldObject.spec.approval))))
  validations:
  - expression: oldObject != null || (object.metadata.name.size() <= 63)
    message: shorten the name to 63 characters, because qex uses it as a label value
    reason: Invalid
  - expression: oldObject != null || ([has(object.spec.command) || has(object.spec.args) && !has(object.spec.script),
      has(object.spec.script), has(object.spec.github), has(object.spec.external)].exists_one(x, x))
    message: 'write either command (a list of arguments) or script (text for sh -e), and not both. To run the image''s
      own entrypoint, write only args, which may be `args: []`'
    reason: Invalid
  - expression: oldObject != null || (!has(object.spec.script) || !has(object.spec.args))
    message: 'script cannot be combined with args: put the arguments in the script, or pass them in env'
    reason: Invalid
  - expression: oldObject != null || (!has(object.spec.profile) || object.spec.?runsOn.orValue([]).size() == 0)
    message: 'write either profile or runsOn, and not both: a Pool has its own Profile'
    reason: Invalid
  - expression: oldObject != null || (object.spec.?consumes.orValue({}).all(d, d in object.spec.?needs.orValue([])))
    message: 'each key of consumes must be a job in needs: add it there'
    reason: Invalid
  - expression: oldObject != null || (!object.spec.?preemptible.orValue(false) || object.spec.?retries.orValue(1)
      > 0)
    message: 'a preemptible job may run twice, which retries: 0 forbids: remove one of the two'
    reason: Invalid
  - expression: oldObject != null || (!has(object.spec.dedupeWindow) || has(object.spec.dedupeKey))
    message: 'dedupeWindow needs a dedupeKey: add one'
    reason: Invalid
  - expression: oldObject == null || (['command', 'args', 'script', 'image', 'profile', 'runsOn', 'env', 'envFrom',
      'workingDir', 'podTemplate', 'queue', 'preemptible', 'needs', 'after', 'locks', 'timeout', 'retries', 'oomRetries',
      'disruptionRetries', 'pipeline', 'dedupeKey', 'dedupeWindow', 'learnKey', 'workspace', 'when', 'matrix', 'supersede',
      'inOrder', 'commitStatus', 'repository', 'consumes', 'awaits', 'draft', 'session', 'external', 'github', 'upkeep',
      'matrixOf'].filter(k, object.spec[?k] != oldObject.spec[?k] && !(k in ['queue', 'locks', 'learnKey', 'preemptible']
      && has(oldObject.spec.external) && oldObject.?status.?phase.orValue('Queued') == 'Queued')).size() == 0)
    message: 'this field cannot be changed: delete the job and apply it again, or give it a new name'
    reason: Invalid
    messageExpression: '[''command'', ''args'', ''script'', ''image'', ''profile'', ''runsOn'', ''env'', ''envFrom'',
      ''workingDir'', ''podTemplate'', ''queue'', ''preemptible'', ''needs'', ''after'', ''locks'', ''timeout'',
      ''retries'', ''oomRetries'', ''disruptionRetries'', ''pipeline'', ''dedupeKey'', ''dedupeWindow'', ''learnKey'',
      ''workspace'', ''when'', ''matrix'', ''supersede'', ''inOrder'', ''commitStatus'', ''repository'', ''consumes'',
      ''awaits'', ''draft'', ''session'', ''external'', ''github'', ''upkeep'', ''matrixOf''].filter(k, object.spec[?k]
      != oldObject.spec[?k] && !(k in [''queue'', ''locks'', ''learnKey'', ''preemptible''] && has(oldObject.spec.external)
      && oldObject.?status.?phase.orValue(''Queued'') == ''Queued''))[0] + '' cannot be changed: delete the job
      and apply it again, or give it a new name'''
  - expression: oldObject == null || (!oldObject.spec.?cancel.orValue(false) || object.spec.?cancel.orValue(false))
    message: 'cancel cannot be undone: submit the job again'
    reason: Invalid
  - expression: oldObject == null || (has(object.spec.approval) == has(oldObject.spec.approval))
    message: 'approval cannot be changed: delete the job and apply it again, or give it a new name. Only a job that
      was created with approval can be approved'
    reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: jobs.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: jobs.qex.dev
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sizes.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - qexjobs
      - profiles
      - qexqueues
  matchConditions:
  - name: in-doubt
    expression: '!(object.kind == ''QexJob'' && (object.spec.?resources.orValue({}).all(k, k == ''memory'' || k
      == ''cpu'' && (type(object.spec.resources.cpu) == string || type(object.spec.resources.cpu) == int)) || oldObject
      != null && object.spec.?resources == oldObject.spec.?resources))'
  variables:
  - name: claims
    expression: '[object.?spec.?resources.or(object.?spec.?defaults.?resources).orValue({})]'
  - name: limits
    expression: '[object.?spec.?budget.orValue({})] + object.?spec.?fairShare.?teams.orValue([]).map(t, t.?limit.orValue({}))'
  validations:
  - expression: variables.claims.map(m, m.filter(k, !k.matches('^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$'))).filter(l,
      l.size() > 0).size() == 0
    message: 'is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'
    reason: Invalid
    messageExpression: '''`'' + variables.claims.map(m, m.filter(k, !k.matches(''^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$''))).filter(l,
      l.size() > 0)[0][0] + ''` is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu,
      with no requests or limits around them'''
  - expression: variables.limits.map(m, m.filter(k, !k.matches('^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$'))).filter(l,
      l.size() > 0).size() == 0
    message: 'is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'
    reason: Invalid
    messageExpression: '''`'' + variables.limits.map(m, m.filter(k, !k.matches(''^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$''))).filter(l,
      l.size() > 0)[0][0] + ''` is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu,
      with no requests or limits around them'''
  - expression: variables.claims.map(m, m.filter(k, k == 'cpu' && !(type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k]))))).filter(l,
      l.size() > 0).size() == 0
    message: 'is not a quantity: write a number of cores such as 2, 0.5 or 500m'
    reason: Invalid
    messageExpression: '''`'' + variables.claims.map(m, m.filter(k, k == ''cpu'' && !(type(m[k]) != map && type(m[k])
      != list && isQuantity(string(m[k]))))).filter(l, l.size() > 0)[0][0] + ''` is not a quantity: write a number
      of cores such as 2, 0.5 or 500m'''
  - expression: variables.claims.map(m, m.filter(k, (k == 'ephemeral-storage' || k.startsWith('hugepages-')) &&
      !(type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && !quantity(string(m[k])).isLessThan(quantity('1Mi'))))).filter(l,
      l.size() > 0).size() == 0
    message: 'is not a size: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
      m is not Mi)'
    reason: Invalid
    messageExpression: '''`'' + variables.claims.map(m, m.filter(k, (k == ''ephemeral-storage'' || k.startsWith(''hugepages-''))
      && !(type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && !quantity(string(m[k])).isLessThan(quantity(''1Mi''))))).filter(l,
      l.size() > 0)[0][0] + ''` is not a size: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has
      no MB or GB, and m is not Mi)'''
  - expression: variables.limits.map(m, m.filter(k, (k == 'ephemeral-storage' || k.startsWith('hugepages-')) &&
      !(type(m[k]) == string && m[k].matches('^([0-9]{1,3}([.][0-9]{1,3})?)%$') || type(m[k]) != map && type(m[k])
      != list && isQuantity(string(m[k])) && quantity(string(m[k])).compareTo(quantity('0')) == 0 || type(m[k])
      != map && type(m[k]) != list && isQuantity(string(m[k])) && !quantity(string(m[k])).isLessThan(quantity('1Mi'))))).filter(l,
      l.size() > 0).size() == 0
    message: 'is not a size: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and
      m is not Mi)'
    reason: Invalid
    messageExpression: '''`'' + variables.limits.map(m, m.filter(k, (k == ''ephemeral-storage'' || k.startsWith(''hugepages-''))
      && !(type(m[k]) == string && m[k].matches(''^([0-9]{1,3}([.][0-9]{1,3})?)%$'') || type(m[k]) != map && type(m[k])
      != list && isQuantity(string(m[k])) && quantity(string(m[k])).compareTo(quantity(''0'')) == 0 || type(m[k])
      != map && type(m[k]) != list && isQuantity(string(m[k])) && !quantity(string(m[k])).isLessThan(quantity(''1Mi''))))).filter(l,
      l.size() > 0)[0][0] + ''` is not a size: write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has
      no MB or GB, and m is not Mi)'''
  - expression: variables.claims.map(m, m.filter(k, k != 'cpu' && k != 'memory' && !(k == 'ephemeral-storage' ||
      k.startsWith('hugepages-')) && !(type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && quantity(string(m[k])).isInteger()
      && quantity(string(m[k])).asInteger() > 0))).filter(l, l.size() > 0).size() == 0
    message: must be a whole number above 0, such as 1
    reason: Invalid
    messageExpression: '''`'' + variables.claims.map(m, m.filter(k, k != ''cpu'' && k != ''memory'' && !(k == ''ephemeral-storage''
      || k.startsWith(''hugepages-'')) && !(type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k]))
      && quantity(string(m[k])).isInteger() && quantity(string(m[k])).asInteger() > 0))).filter(l, l.size() > 0)[0][0]
      + ''` must be a whole number above 0, such as 1'''
  - expression: variables.limits.map(m, m.filter(k, k != 'cpu' && k != 'memory' && !(k == 'ephemeral-storage' ||
      k.startsWith('hugepages-')) && !(type(m[k]) == string && m[k].matches('^([0-9]{1,3}([.][0-9]{1,3})?)%$') ||
      type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && quantity(string(m[k])).compareTo(quantity('0'))
      == 0 || type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && quantity(string(m[k])).isInteger()
      && quantity(string(m[k])).asInteger() > 0))).filter(l, l.size() > 0).size() == 0
    message: must be a whole number, or a percentage such as 75%
    reason: Invalid
    messageExpression: '''`'' + variables.limits.map(m, m.filter(k, k != ''cpu'' && k != ''memory'' && !(k == ''ephemeral-storage''
      || k.startsWith(''hugepages-'')) && !(type(m[k]) == string && m[k].matches(''^([0-9]{1,3}([.][0-9]{1,3})?)%$'')
      || type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && quantity(string(m[k])).compareTo(quantity(''0''))
      == 0 || type(m[k]) != map && type(m[k]) != list && isQuantity(string(m[k])) && quantity(string(m[k])).isInteger()
      && quantity(string(m[k])).asInteger() > 0))).filter(l, l.size() > 0)[0][0] + ''` must be a whole number, or
      a percentage such as 75%'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sizes.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: sizes.qex.dev
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: specs.qex.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - qexjobs
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - profiles
      - pools
      - qexqueues
      - releasetargets
  matchConditions:
  - name: new-spec
    expression: has(object.spec) && (oldObject == null || object.?spec != oldObject.?spec)
  variables:
  - name: weight
    expression: '[dyn(object.spec)].map(s, type(s) == string ? size(s) + 2 : type(s) == map || type(s) == list ?
      (type(s) == map ? s.map(k16, size(k16) + 3).sum() : 0) + (type(s) == map ? s.map(k16, s[k16]) : s).map(v16,
      1 + (type(v16) == string ? size(v16) + 2 : type(v16) == map || type(v16) == list ? (type(v16) == map ? v16.map(k15,
      size(k15) + 3).sum() : 0) + (type(v16) == map ? v16.map(k15, v16[k15]) : v16).map(v15, 1 + (type(v15) == string
      ? size(v15) + 2 : type(v15) == map || type(v15) == list ? (type(v15) == map ? v15.map(k14, size(k14) + 3).sum()
      : 0) + (type(v15) == map ? v15.map(k14, v15[k14]) : v15).map(v14, 1 + (type(v14) == string ? size(v14) + 2
      : type(v14) == map || type(v14) == list ? (type(v14) == map ? v14.map(k13, size(k13) + 3).sum() : 0) + (type(v14)
      == map ? v14.map(k13, v14[k13]) : v14).map(v13, 1 + (type(v13) == string ? size(v13) + 2 : type(v13) == map
      || type(v13) == list ? (type(v13) == map ? v13.map(k12, size(k12) + 3).sum() : 0) + (type(v13) == map ? v13.map(k12,
      v13[k12]) : v13).map(v12, 1 + (type(v12) == string ? size(v12) + 2 : type(v12) == map || type(v12) == list
      ? (type(v12) == map ? v12.map(k11, size(k11) + 3).sum() : 0) + (type(v12) == map ? v12.map(k11, v12[k11])
      : v12).map(v11, 1 + (type(v11) == string ? size(v11) + 2 : type(v11) == map || type(v11) == list ? (type(v11)
      == map ? v11.map(k10, size(k10) + 3).sum() : 0) + (type(v11) == map ? v11.map(k10, v11[k10]) : v11).map(v10,
      1 + (type(v10) == string ? size(v10) + 2 : type(v10) == map || type(v10) == list ? (type(v10) == map ? v10.map(k9,
      size(k9) + 3).sum() : 0) + (type(v10) == map ? v10.map(k9, v10[k9]) : v10).map(v9, 1 + (type(v9) == string
      ? size(v9) + 2 : type(v9) == map || type(v9) == list ? (type(v9) == map ? v9.map(k8, size(k8) + 3).sum() :
      0) + (type(v9) == map ? v9.map(k8, v9[k8]) : v9).map(v8, 1 + (type(v8) == string ? size(v8) + 2 : type(v8)
      == map || type(v8) == list ? (type(v8) == map ? v8.map(k7, size(k7) + 3).sum() : 0) + (type(v8) == map ? v8.map(k7,
      v8[k7]) : v8).map(v7, 1 + (type(v7) == string ? size(v7) + 2 : type(v7) == map || type(v7) == list ? (type(v7)
      == map ? v7.map(k6, size(k6) + 3).sum() : 0) + (type(v7) == map ? v7.map(k6, v7[k6]) : v7).map(v6, 1 + (type(v6)
      == string ? size(v6) + 2 : type(v6) == map || type(v6) == list ? (type(v6) == map ? v6.map(k5, size(k5) +
      3).sum() : 0) + (type(v6) == map ? v6.map(k5, v6[k5]) : v6).map(v5, 1 + (type(v5) == string ? size(v5) + 2
      : type(v5) == map || type(v5) == list ? (type(v5) == map ? v5.map(k4, size(k4) + 3).sum() : 0) + (type(v5)
      == map ? v5.map(k4, v5[k4]) : v5).map(v4, 1 + (type(v4) == string ? size(v4) + 2 : type(v4) == map || type(v4)
      == list ? (type(v4) == map ? v4.map(k3, size(k3) + 3).sum() : 0) + (type(v4) == map ? v4.map(k3, v4[k3]) :
      v4).map(v3, 1 + (type(v3) == string ? size(v3) + 2 : type(v3) == map || type(v3) == list ? (type(v3) == map
      ? v3.map(k2, size(k2) + 3).sum() : 0) + (type(v3) == map ? v3.map(k2, v3[k2]) : v3).map(v2, 1 + (type(v2)
      == string ? size(v2) + 2 : type(v2) == map || type(v2) == list ? (type(v2) == map ? v2.map(k1, size(k1) +
      3).sum() : 0) + (type(v2) == map ? v2.map(k1, v2[k1]) : v2).map(v1, 1 + (type(v1) == string ? size(v1) + 2
      : type(v1) == map || type(v1) == list ? 4294967296 : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum()
      : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum()
      : 1)).sum() : 1)).sum() : 1)[0]'
  - name: oldWeight
    expression: '[dyn(oldObject).?spec.orValue({})].map(s, type(s) == string ? size(s) + 2 : type(s) == map || type(s)
      == list ? (type(s) == map ? s.map(k16, size(k16) + 3).sum() : 0) + (type(s) == map ? s.map(k16, s[k16]) :
      s).map(v16, 1 + (type(v16) == string ? size(v16) + 2 : type(v16) == map || type(v16) == list ? (type(v16)
      == map ? v16.map(k15, size(k15) + 3).sum() : 0) + (type(v16) == map ? v16.map(k15, v16[k15]) : v16).map(v15,
      1 + (type(v15) == string ? size(v15) + 2 : type(v15) == map || type(v15) == list ? (type(v15) == map ? v15.map(k14,
      size(k14) + 3).sum() : 0) + (type(v15) == map ? v15.map(k14, v15[k14]) : v15).map(v14, 1 + (type(v14) == string
      ? size(v14) + 2 : type(v14) == map || type(v14) == list ? (type(v14) == map ? v14.map(k13, size(k13) + 3).sum()
      : 0) + (type(v14) == map ? v14.map(k13, v14[k13]) : v14).map(v13, 1 + (type(v13) == string ? size(v13) + 2
      : type(v13) == map || type(v13) == list ? (type(v13) == map ? v13.map(k12, size(k12) + 3).sum() : 0) + (type(v13)
      == map ? v13.map(k12, v13[k12]) : v13).map(v12, 1 + (type(v12) == string ? size(v12) + 2 : type(v12) == map
      || type(v12) == list ? (type(v12) == map ? v12.map(k11, size(k11) + 3).sum() : 0) + (type(v12) == map ? v12.map(k11,
      v12[k11]) : v12).map(v11, 1 + (type(v11) == string ? size(v11) + 2 : type(v11) == map || type(v11) == list
      ? (type(v11) == map ? v11.map(k10, size(k10) + 3).sum() : 0) + (type(v11) == map ? v11.map(k10, v11[k10])
      : v11).map(v10, 1 + (type(v10) == string ? size(v10) + 2 : type(v10) == map || type(v10) == list ? (type(v10)
      == map ? v10.map(k9, size(k9) + 3).sum() : 0) + (type(v10) == map ? v10.map(k9, v10[k9]) : v10).map(v9, 1
      + (type(v9) == string ? size(v9) + 2 : type(v9) == map || type(v9) == list ? (type(v9) == map ? v9.map(k8,
      size(k8) + 3).sum() : 0) + (type(v9) == map ? v9.map(k8, v9[k8]) : v9).map(v8, 1 + (type(v8) == string ? size(v8)
      + 2 : type(v8) == map || type(v8) == list ? (type(v8) == map ? v8.map(k7, size(k7) + 3).sum() : 0) + (type(v8)
      == map ? v8.map(k7, v8[k7]) : v8).map(v7, 1 + (type(v7) == string ? size(v7) + 2 : type(v7) == map || type(v7)
      == list ? (type(v7) == map ? v7.map(k6, size(k6) + 3).sum() : 0) + (type(v7) == map ? v7.map(k6, v7[k6]) :
      v7).map(v6, 1 + (type(v6) == string ? size(v6) + 2 : type(v6) == map || type(v6) == list ? (type(v6) == map
      ? v6.map(k5, size(k5) + 3).sum() : 0) + (type(v6) == map ? v6.map(k5, v6[k5]) : v6).map(v5, 1 + (type(v5)
      == string ? size(v5) + 2 : type(v5) == map || type(v5) == list ? (type(v5) == map ? v5.map(k4, size(k4) +
      3).sum() : 0) + (type(v5) == map ? v5.map(k4, v5[k4]) : v5).map(v4, 1 + (type(v4) == string ? size(v4) + 2
      : type(v4) == map || type(v4) == list ? (type(v4) == map ? v4.map(k3, size(k3) + 3).sum() : 0) + (type(v4)
      == map ? v4.map(k3, v4[k3]) : v4).map(v3, 1 + (type(v3) == string ? size(v3) + 2 : type(v3) == map || type(v3)
      == list ? (type(v3) == map ? v3.map(k2, size(k2) + 3).sum() : 0) + (type(v3) == map ? v3.map(k2, v3[k2]) :
      v3).map(v2, 1 + (type(v2) == string ? size(v2) + 2 : type(v2) == map || type(v2) == list ? (type(v2) == map
      ? v2.map(k1, size(k1) + 3).sum() : 0) + (type(v2) == map ? v2.map(k1, v2[k1]) : v2).map(v1, 1 + (type(v1)
      == string ? size(v1) + 2 : type(v1) == map || type(v1) == list ? 4294967296 : 1)).sum() : 1)).sum() : 1)).sum()
      : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum()
      : 1)).sum() : 1)).sum() : 1)).sum() : 1)).sum() : 1)[0]'
  validations:
  - expression: object.kind != 'QexJob' || !has(dyn(object.spec).github) || (request.options.?fieldManager.orValue('')
      == 'qex' || request.userInfo.username.matches('^system:serviceaccount:[^:]+:velero(-server)?$')) && authorizer.group('qex.dev').resource('qexjobs').subresource('status').check('update').allowed()
    message: 'spec.github is set by the operator, only on jobs that it creates: leave it out'
    reason: Invalid
  - expression: object.kind != 'QexJob' || !has(dyn(object.spec).upkeep) || (request.options.?fieldManager.orValue('')
      == 'qex' || request.userInfo.username.matches('^system:serviceaccount:[^:]+:velero(-server)?$')) && authorizer.group('qex.dev').resource('qexjobs').subresource('status').check('update').allowed()
    message: 'spec.upkeep is set by the operator, only on jobs that it creates: leave it out'
    reason: Invalid
  - expression: object.kind != 'QexJob' || !has(dyn(object.spec).matrixOf) || (request.options.?fieldManager.orValue('')
      == 'qex' || request.userInfo.username.matches('^system:serviceaccount:[^:]+:velero(-server)?$')) && authorizer.group('qex.dev').resource('qexjobs').subresource('status').check('update').allowed()
    message: 'spec.matrixOf is set by the operator, only on jobs that it creates: leave it out'
    reason: Invalid
  - expression: object.kind != 'QexJob' || !has(dyn(object.spec).external) || (request.options.?fieldManager.orValue('')
      == 'qex' || request.userInfo.username.matches('^system:serviceaccount:[^:]+:velero(-server)?$')) && authorizer.group('qex.dev').resource('qexjobs').subresource('status').check('update').allowed()
    message: 'spec.external is set by the operator, only on jobs that it creates: leave it out'
    reason: Invalid
  - expression: variables.weight < 4294967296 || oldObject != null && variables.oldWeight > 262144
    message: 'the spec is nested more than 16 levels deep, which no valid setting needs: check its indentation'
    reason: Invalid
  - expression: variables.weight <= 262144 || oldObject != null && variables.oldWeight > 262144
    message: 'the spec is larger than 256 KiB: put large values in a ConfigMap or a Secret, and refer to them with
      envFrom or a volume'
    reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: specs.qex.dev
spec:
  policyName: specs.qex.dev
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: runs.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - qexjobs
  matchConditions:
  - name: concerned
    expression: has(object.spec.matrix) || has(object.spec.when) || has(object.spec.workspace) || object.spec.?env.orValue([]).exists(e,
      e.?valueFrom.?outputRef.hasValue())
  validations:
  - expression: '!has(object.spec.when) || object.spec.when.job in object.spec.?needs.orValue([])'
    message: 'when.job must be a job in needs: add it there'
    reason: Invalid
  - expression: object.spec.?env.orValue([]).all(e, !e.?valueFrom.?outputRef.hasValue() || e.valueFrom.outputRef.job
      in object.spec.?needs.orValue([]))
    message: 'the job of each outputRef in env must be in needs: add it there'
    reason: Invalid
  - expression: '!has(object.spec.workspace) || has(object.spec.pipeline)'
    message: 'workspace needs a pipeline, which names the run that shares it: add one, or submit the file with `qex
      submit -f`'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || ([object.spec.matrix.values.map(k, double(object.spec.matrix.values[k].size()))
      + [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]].all(n, n[0] * n[1] * n[2] * n[3] * n[4] * n[5] * n[6] * n[7] <=
      256.0))'
    message: 'matrix: its values make more than 256 combinations: remove some values, or split the job'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (object.spec.matrix.values.all(k, k.matches(''^[A-Za-z_][A-Za-z0-9_-]*$'')))'
    message: 'matrix.values: write each name with letters, digits, _ and -, beginning with a letter, such as python
      or shard'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || ([object.spec.matrix.values.map(k, k.upperAscii().replace(''-'', ''_''))].all(l,
      l.all(v, l.indexOf(v) == l.lastIndexOf(v))))'
    message: 'matrix.values: two names would set the same $QEX_MATRIX_ variable: rename one'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (object.spec.matrix.values.map(k, object.spec.matrix.values[k].map(v,
      string(v))).all(l, l.all(v, l.indexOf(v) == l.lastIndexOf(v))))'
    message: 'matrix.values: a value is listed twice: remove one'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (object.spec.matrix.?exclude.orValue([]).all(e, e.all(k, k in object.spec.matrix.values
      && (e[k] in object.spec.matrix.values[k] || object.spec.matrix.values[k].exists(v, string(v) == string(e[k]))))))'
    message: 'matrix.exclude: an entry matches no combination: write only names and values that are in matrix.values'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || ((!has(object.spec.repository) || size(object.spec.repository) == 0)
      && (!has(object.spec.consumes) || size(object.spec.consumes) == 0) && (!has(object.spec.landing) || size(object.spec.landing)
      == 0))'
    message: 'a matrix job cannot set repository, consumes, landing: set them on a job that needs the matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (object.spec.?script.orValue('''').findAll(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'').size()
      == 0 && ![(object.spec.?command.orValue([]) + object.spec.?args.orValue([])).join(''\x00'')].exists(w, w.contains(''${{ "{{" }}'')
      && w.find(r''(^|[\x00/])(a|ba|da|k|z)?sh\x00([^\x00]*\x00)*?-[A-Zabd-z]*c[A-Za-z]*\x00(([-+][^\x00]*|[a-z_]+)\x00)*[^\x00]*'').matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?[^\x00]*$'')))'
    message: 'a placeholder in a script would let its value run as code: write $QEX_MATRIX_NAME or $QEX_PARAM_NAME'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (![object.spec.?when.?equals.orValue('''')].exists(t, t.contains(''${{ "{{" }}'')
      && t.matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'')))'
    message: 'when: a placeholder is not allowed here, because this field applies to the whole matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (![object.spec.?approval.?message.orValue('''')].exists(t, t.contains(''${{ "{{" }}'')
      && t.matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'')))'
    message: 'approval: a placeholder is not allowed here, because this field applies to the whole matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (![object.spec.?commitStatus.?context.orValue('''')].exists(t, t.contains(''${{ "{{" }}'')
      && t.matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'')))'
    message: 'commitStatus: a placeholder is not allowed here, because this field applies to the whole matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (![object.spec.?pipeline.orValue('''')].exists(t, t.contains(''${{ "{{" }}'')
      && t.matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'')))'
    message: 'pipeline: a placeholder is not allowed here, because this field applies to the whole matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (!object.spec.matrix.values.map(k, object.spec.matrix.values[k].map(v,
      string(v)).join('' '')).exists(t, t.contains(''${{ "{{" }}'') && t.matches(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'')))'
    message: 'matrix: a placeholder is not allowed here, because this field applies to the whole matrix'
    reason: Invalid
  - expression: '!has(object.spec.matrix) || (([object.spec.?image.orValue('''')] + [object.spec.?workingDir.orValue('''')]
      + [object.spec.?dedupeKey.orValue('''')] + [object.spec.?learnKey.orValue('''')] + [object.spec.?inOrder.orValue('''')]
      + [object.spec.?supersede.?group.orValue('''')] + object.spec.?command.orValue([]) + object.spec.?args.orValue([])
      + object.spec.?locks.orValue([]) + object.spec.?runsOn.orValue([]) + object.spec.?env.orValue([]).map(e, e.?value.orValue(''''))).filter(t,
      t.contains(''${'')).join('' { '').findAll(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'').filter(p,
      !object.spec.matrix.values.exists(k, p.matches(''^[$][{][{]\\s*matrix[.]'' + k + ''\\s*[}][}]$''))).size()
      == 0)'
    message: a placeholder has no value
    reason: Invalid
    messageExpression: '([object.spec.?image.orValue('''')] + [object.spec.?workingDir.orValue('''')] + [object.spec.?dedupeKey.orValue('''')]
      + [object.spec.?learnKey.orValue('''')] + [object.spec.?inOrder.orValue('''')] + [object.spec.?supersede.?group.orValue('''')]
      + object.spec.?command.orValue([]) + object.spec.?args.orValue([]) + object.spec.?locks.orValue([]) + object.spec.?runsOn.orValue([])
      + object.spec.?env.orValue([]).map(e, e.?value.orValue(''''))).filter(t, t.contains(''${'')).join('' { '').findAll(r''[$][{][{]\s*(matrix|params)\b[^{}]{0,80}([}][}])?'').filter(p,
      !object.spec.matrix.values.exists(k, p.matches(''^[$][{][{]\\s*matrix[.]'' + k + ''\\s*[}][}]$'')))[0] + ''
      has no value: matrix.values has '' + object.spec.matrix.values.map(k, k).join('', '') + '', and only `qex
      submit -f` replaces params'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: runs.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: runs.qex.dev
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: approvals.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - qex.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - qexjobs
  matchConditions:
  - name: concerned
    expression: object.spec.?approval.?approvedBy.hasValue() && (oldObject == null || object.spec.?approval.?approvedBy
      != oldObject.spec.?approval.?approvedBy)
  validations:
  - expression: oldObject != null || request.userInfo.username.matches('^system:serviceaccount:[^:]+:velero(-server)?$')
      && authorizer.group('qex.dev').resource('qexjobs').subresource('status').check('update').allowed()
    message: 'a new job cannot already be approved: leave approval.approvedBy out, and run `qex approve` afterwards'
    reason: Invalid
  - expression: oldObject == null || authorizer.group('qex.dev').resource('qexjobs').namespace(request.namespace).name(request.name).check('approve').allowed()
    message: 'to approve, you need the verb `approve` on qexjobs in this namespace: ask an administrator for the
      ClusterRole qex-approve'
    reason: Invalid
  - expression: oldObject == null || object.spec.approval.approvedBy == request.userInfo.username
    message: approval.approvedBy must be your own user name
    reason: Invalid
    messageExpression: '''approval.approvedBy must be your own user name, which is '' + request.userInfo.username'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: approvals.qex.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: approvals.qex.dev
  validationActions:
  - Deny
