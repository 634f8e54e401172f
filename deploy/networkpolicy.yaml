# A Dask port runs any code that it is sent, so only bigexpr's own pods may connect.
# It has effect only where the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bigexpr
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: bigexpr
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: bigexpr
    # The operator asks the scheduler which workers to retire when a cluster shrinks.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
      ports:
        - port: 8786
        - port: 8787
