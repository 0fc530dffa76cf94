# One node, with a SQLite ledger on a volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket
spec:
  # Never more: each replica would have a ledger of its own, and admit what another refuses.
  replicas: 1
  serviceName: picket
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
      containers:
        - name: picket
          image: picket:0.2.0
          args: [serve, --config, /etc/picket/picket.toml, --ledger, /var/lib/picket/picket.db]
          envFrom:
            - secretRef: { name: picket }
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
          # Not /readyz: no other pod could take over, and a node that is stopping or cannot write its
          # ledger still serves reads. One that is stopping also renews leases.
          readinessProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/picket, readOnly: true }
            - { name: spool, mountPath: /spool }
            - { name: ledger, mountPath: /var/lib/picket }
      volumes:
        - name: settings
          configMap: { name: picket }
        - name: spool
          emptyDir: { sizeLimit: 5Gi }
  volumeClaimTemplates:
    - metadata:
        name: ledger
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
