# Only picket may reach the upstream: a write that goes around it is neither fenced nor recorded.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: upstream-only-through-picket
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: orders # the upstream's pods
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: picket
      ports:
        - { protocol: TCP, port: 9000 }
