# Generated from operator/qex/api by hack/generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sizes.qex.dev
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
  - name: claim
    expression: object.?spec.?resources.or(object.?spec.?defaults.?resources).orValue({})
  - name: budget
    expression: object.?spec.?budget.orValue({})
  validations:
  - expression: variables.claim.filter(k, !k.matches('^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$')).size()
      == 0
    message: 'is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'
    reason: Invalid
    messageExpression: '''`'' + variables.claim.filter(k, !k.matches(''^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$''))[0]
      + ''` is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'''
  - expression: variables.budget.filter(k, !k.matches('^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$')).size()
      == 0
    message: 'is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'
    reason: Invalid
    messageExpression: '''`'' + variables.budget.filter(k, !k.matches(''^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]{1,190}/[A-Za-z0-9._-]{1,63})$''))[0]
      + ''` is not a resource: write cpu, memory or an extended resource such as nvidia.com/gpu, with no requests
      or limits around them'''
  - expression: variables.claim.filter(k, k == 'cpu' && !(type(variables.claim[k]) != map && type(variables.claim[k])
      != list && isQuantity(string(variables.claim[k])))).size() == 0
    message: 'is not a quantity: write a number of cores such as 2, 0.5 or 500m'
    reason: Invalid
    messageExpression: '''`'' + variables.claim.filter(k, k == ''cpu'' && !(type(variables.claim[k]) != map && type(variables.claim[k])
      != list && isQuantity(string(variables.claim[k]))))[0] + ''` is not a quantity: write a number of cores such
      as 2, 0.5 or 500m'''
  - expression: variables.claim.filter(k, k != 'cpu' && k != 'memory' && !(type(variables.claim[k]) != map && type(variables.claim[k])
      != list && isQuantity(string(variables.claim[k])) && quantity(string(variables.claim[k])).isInteger() && quantity(string(variables.claim[k])).isGreaterThan(quantity('0')))).size()
      == 0
    message: must be a whole number above 0, such as 1
    reason: Invalid
    messageExpression: '''`'' + variables.claim.filter(k, k != ''cpu'' && k != ''memory'' && !(type(variables.claim[k])
      != map && type(variables.claim[k]) != list && isQuantity(string(variables.claim[k])) && quantity(string(variables.claim[k])).isInteger()
      && quantity(string(variables.claim[k])).isGreaterThan(quantity(''0''))))[0] + ''` must be a whole number above
      0, such as 1'''
  - expression: variables.budget.filter(k, k != 'cpu' && k != 'memory' && !(type(variables.budget[k]) == string
      && variables.budget[k].matches('^([0-9]{1,3}([.][0-9]{1,3})?)%$') || type(variables.budget[k]) != map && type(variables.budget[k])
      != list && isQuantity(string(variables.budget[k])) && quantity(string(variables.budget[k])).isInteger())).size()
      == 0
    message: must be a whole number, or a share such as 75%
    reason: Invalid
    messageExpression: '''`'' + variables.budget.filter(k, k != ''cpu'' && k != ''memory'' && !(type(variables.budget[k])
      == string && variables.budget[k].matches(''^([0-9]{1,3}([.][0-9]{1,3})?)%$'') || type(variables.budget[k])
      != map && type(variables.budget[k]) != list && isQuantity(string(variables.budget[k])) && quantity(string(variables.budget[k])).isInteger()))[0]
      + ''` must be a whole number, or a share such as 75%'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sizes.qex.dev
spec:
  policyName: sizes.qex.dev
  validationActions:
  - Deny
