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
spec:
  policyName: sizes.qex.dev
  validationActions:
  - Deny
