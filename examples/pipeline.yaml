# Apply it once with kubectl, or start a fresh run each time with: qex submit --wait -f pipeline.yaml
apiVersion: qex.dev/v1alpha1
kind: QexJob
metadata: {name: build}
spec:
  image: busybox:1.37
  resources: {cpu: 250m, memory: 64Mi}
  script: |
    echo building
    echo version=1.2.0 > "$QEX_OUTPUTS"
---
apiVersion: qex.dev/v1alpha1
kind: QexJob
metadata: {name: test}
spec:
  image: busybox:1.37
  resources: {cpu: 250m, memory: 64Mi}
  needs: [build]
  retries: 1
  timeout: 10m
  script: echo testing
---
apiVersion: qex.dev/v1alpha1
kind: QexJob
metadata: {name: deploy}
spec:
  image: busybox:1.37
  resources: {cpu: 100m, memory: 64Mi}
  needs: [test]
  locks: [staging]   # one deployment at a time, over all runs
  retries: 0         # never twice, not even after an eviction
  script: echo deploying
---
apiVersion: qex.dev/v1alpha1
kind: QexJob
metadata: {name: report}
spec:
  image: busybox:1.37
  resources: {cpu: 100m, memory: 64Mi}
  after: [deploy]    # whatever became of it
  script: echo reporting
