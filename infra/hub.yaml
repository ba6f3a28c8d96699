# A replicated hub. docs/deployment.md has the steps: build the image, make the Secret, and put TLS in front.
apiVersion: v1
kind: Namespace
metadata:
  name: fleetconf-hub
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetconf-hub
  namespace: fleetconf-hub
  labels: { app.kubernetes.io/name: fleetconf-hub }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: fleetconf-hub }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fleetconf-hub }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before the stop, the hub's 20 s to drain, and its 5 s to close the database.
      terminationGracePeriodSeconds: 40
      # No user id: OpenShift assigns one, and the image names one for other clusters.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: fleetconf-hub }
      containers:
        - name: hub
          # Yours, built from infra/Containerfile.
          image: registry.example.com/fleetconf:0.3.0
          # Named one by one, so that a Secret without DATABASE_URL stops the pod and never starts an embedded store.
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: fleetconf-hub, key: DATABASE_URL }
            - name: FLEETCONF_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: fleetconf-hub, key: FLEETCONF_ADMIN_TOKEN }
            - name: NODE_OPTIONS
              value: --max-old-space-size=512
          # Any other setting, such as FLEETCONF_PUBLIC_URL.
          envFrom:
            - configMapRef: { name: fleetconf-hub, optional: true }
          ports:
            - { name: http, containerPort: 8787 }
          # A hub listens only after its migrations.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart does not bring a database back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # Keeps serving until the routers have learnt that the pod is going.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 384Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Service
metadata:
  name: fleetconf-hub
  namespace: fleetconf-hub
  labels: { app.kubernetes.io/name: fleetconf-hub }
spec:
  selector: { app.kubernetes.io/name: fleetconf-hub }
  ports:
    - { name: http, port: 8787, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleetconf-hub
  namespace: fleetconf-hub
spec:
  maxUnavailable: 1
  # With the database away no hub is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: fleetconf-hub }
