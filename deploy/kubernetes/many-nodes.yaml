# Many nodes, on a PostgreSQL ledger that the secret picket-ledger names.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: picket
spec:
  replicas: 3
  # Nodes of two ledger formats cannot run side by side, so a rollout to a release with a new one
  # waits for good. Scale to 0 before it, as CHANGELOG.md says.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/name: picket
  template:
    metadata:
      labels:
        app.kubernetes.io/name: picket
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: picket
      containers:
        - name: picket
          image: picket:0.2.0
          args: [serve, --config, /etc/picket/picket.toml]
          envFrom:
            - secretRef: { name: picket }
          env:
            - name: PICKET_LEDGER
              valueFrom:
                secretKeyRef: { name: picket-ledger, key: url }
          ports:
            - { name: proxy, containerPort: 8080 }
            - { name: api, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: api }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # After SIGTERM new operations are refused, so let the Service drop the pod first.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/picket, readOnly: true }
            - { name: spool, mountPath: /spool }
      volumes:
        - name: settings
          configMap: { name: picket }
        - name: spool
          emptyDir: { sizeLimit: 5Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: picket
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: picket
