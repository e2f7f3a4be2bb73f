# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.qex.dev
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
