# For the Prometheus Operator, as in OpenShift's user workload monitoring. For plain Prometheus, the rule's `spec` is
# a rule file, and the scrape job must be named fleetconf-hub.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fleetconf-hub
  namespace: fleetconf-hub
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: fleetconf-hub }
  endpoints:
    - port: http
      interval: 60s
      # A viewer's token without a selector.
      authorization:
        credentials: { name: fleetconf-metrics, key: token }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fleetconf
  namespace: fleetconf-hub
spec:
  # Route `critical` to a pager and `warning` to tickets.
  groups:
    # Every hub reports the whole fleet, hence the `max` over hubs.
    - name: fleetconf-fleet
      rules:
        - alert: FleetconfClusterUnavailable
          expr: max(sum by (instance) (fleetconf_clusters{health="unavailable"})) > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "Clusters that report Available=False: {{ $value }}"
            description: GET /v1/clusters?health=unavailable lists them with their conditions.
        - alert: FleetconfClusterDegraded
          expr: max(sum by (instance) (fleetconf_clusters{health="degraded"})) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: "Clusters that report Degraded=True: {{ $value }}"
            description: GET /v1/clusters?health=degraded lists them with their conditions.
        - alert: FleetconfAgentSilent
          expr: max(sum by (instance) (fleetconf_clusters{state="silent"})) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "Clusters whose agent is silent: {{ $value }}"
            description: They get no change, and their health is unknown. GET /v1/clusters?state=silent lists them.
        - alert: FleetconfPoolsLeftPaused
          expr: max(fleetconf_clusters_left_paused) > 0
          labels: { severity: warning }
          annotations:
            summary: "Clusters whose agent has left the MachineConfigPools paused: {{ $value }}"
            description: Their nodes get no config, not even an upgrade's. Their status has the condition PoolsPaused.
        - alert: FleetconfRolloutPaused
          expr: max(fleetconf_rollouts{state="paused"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "Paused rollouts: {{ $value }}"
            description: GET /v1/rollouts?state=paused gives each one's reason. Resume or abort it.
        - alert: FleetconfRolloutRolledBack
          expr: max(fleetconf_recent_rollbacks{trigger="automatic"}) > 0
          labels: { severity: warning }
          annotations:
            summary: "Rollouts that turned back by themselves within the last hour: {{ $value }}"
            description: GET /v1/rollouts gives each one's reason. Correct the profile before it is rolled out again.
    - name: fleetconf-hub
      rules:
        - alert: FleetconfWebhookFailing
          expr: max by (webhook) (fleetconf_webhook_failures) > 0 unless max by (webhook) (fleetconf_webhook_stopped) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "The receiver of webhook {{ $labels.webhook }} takes no events"
            description: They wait for it. `fleetconf webhook list` shows the last error.
        - alert: FleetconfWebhookStopped
          expr: max by (webhook) (fleetconf_webhook_stopped) > 0
          labels: { severity: warning }
          annotations:
            summary: "Webhook {{ $labels.webhook }} has stopped, since its receiver answered 410"
            description: Its events wait. `fleetconf webhook set NAME [URL]` starts it again.
        - alert: FleetconfHubDown
          expr: absent(up{job="fleetconf-hub"} == 1)
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: No hub can be scraped
            description: >-
              The hubs or their database are down, or the metrics token has ended. Clusters keep what they have,
              but no alert about them can fire.
        # Unchanged polls would drown out a route that always fails, so each operation counts alone.
        - alert: FleetconfHubErrors
          expr: >-
            sum by (operation) (rate(fleetconf_requests_total{status=~"5.."}[10m]))
            / sum by (operation) (rate(fleetconf_requests_total[10m])) > 0.05
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.operation }} fails in {{ $value | humanizePercentage }} of requests"
            description: The hubs' logs have a line of level error for each, with its cause.
