apiVersion: qex.dev/v1alpha1
kind: QexJob
metadata: {name: hello}
spec:
  image: busybox:1.37
  command: [echo, hello]
  resources: {cpu: 100m, memory: 64Mi}
