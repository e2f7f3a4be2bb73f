# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releasetargets.qex.dev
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
        description: One thing that a repository releases, and how to learn that it has.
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
                description: The repository whose work it carries, as its jobs write it.
              default:
                type: boolean
                description: This is the repository's target when a job names none.
              probe:
                properties:
                  interval:
                    default: 1m
                    description: At least a second.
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
                    description: Whether a pre-release counts.
                    type: boolean
                  http:
                    properties:
                      url:
                        description: Answers with one version as plain text, or with JSON.
                        maxLength: 2048
                        pattern: ^https?://[^\x00-\x20\x7f]+$|$^ write a URL that begins https:// or http://, with
                          no spaces
                        type: string
                      jsonPath:
                        maxLength: 512
                        type: string
                        description: Finds a version, or a list of them, in the JSON.
                      secretRef:
                        properties:
                          name:
                            description: A Secret in the same namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                              - and . that begins and ends with a letter or a digit
                            type: string
                        required:
                        - name
                        type: object
                        description: Has `token`, or `username` and `password`.
                    required:
                    - url
                    type: object
                  oci:
                    properties:
                      repository:
                        description: Such as registry.example/acme/engine. Write http:// before a registry that
                          has no TLS.
                        maxLength: 255
                        pattern: ^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$|$^ write one word, with no spaces and no leading
                          -
                        type: string
                      secretRef:
                        properties:
                          name:
                            description: A Secret in the same namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                              - and . that begins and ends with a letter or a digit
                            type: string
                        required:
                        - name
                        type: object
                        description: Has `username` and `password`, or is an image pull Secret.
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
                            description: A Secret in the same namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                              - and . that begins and ends with a letter or a digit
                            type: string
                        required:
                        - name
                        type: object
                        description: Has `token`, or `username` and `password`.
                    required:
                    - url
                    type: object
                  github:
                    properties:
                      repository:
                        description: As owner/name.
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
                            description: A Secret in the same namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|$^ write a name of lower-case letters, digits,
                              - and . that begins and ends with a letter or a digit
                            type: string
                        required:
                        - name
                        type: object
                        description: As for a Pool.
                    required:
                    - repository
                    type: object
                  job:
                    properties:
                      image:
                        maxLength: 512
                        type: string
                        description: The process backend needs none.
                      command:
                        description: Exit 0 with one line is a version; exit 0 with nothing is "no release".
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
                description: 'In place of `probe`: a person releases it, and says so.'
              instructions:
                maxLength: 4000
                type: string
                description: A template, for whoever adopts the release.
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
                description: How many jobs await it.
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
        - message: 'shorten the name to 63 characters: it is used as a label''s value'
          rule: self.metadata.name.size() <= 63
