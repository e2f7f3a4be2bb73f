# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolusages.qex.dev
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
        description: What each repository had of a Pool on one day (UTC). `qex usage` reads it. CPU is in core-hours,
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
            description: All before this has been counted.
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
