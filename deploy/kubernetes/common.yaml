# Apply this with either one-node.yaml or many-nodes.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: picket
data:
  picket.toml: |
    upstream = "http://orders:9000"
    listen = "0.0.0.0:8080"
    api_listen = "0.0.0.0:8081"
    spool_dir = "/spool"
    max_spool = "4GiB"  # below the volume's sizeLimit, past which the pod is evicted

    [defaults]
    access = "required"
    timeout = "60s"     # below terminationGracePeriodSeconds

    [[secret]]
    name = "operators"
    value = "${OPERATOR_SECRET}"
    role = "operator"

    [[secret]]
    name = "workers"
    value = "${WORKER_SECRET}"
    role = "worker"
---
apiVersion: v1
kind: Service
metadata:
  name: picket
spec:
  selector:
    app.kubernetes.io/name: picket
  ports:
    - { name: proxy, port: 8080, targetPort: proxy }
    - { name: api, port: 8081, targetPort: api }
