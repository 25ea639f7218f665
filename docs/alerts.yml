# Prometheus alert rules for Muster. They expect its nodes to be scraped as the job "muster".
# reference/metrics.md says what each means, and what to do.
groups:
  # The objective: 99.9% of the requests of players, backends and game servers get an answer other than 5xx.
  - name: muster-availability
    rules:
      - record: muster:errors:ratio_rate5m
        expr: |
          sum(rate(muster_requests_total{route!~".*/console/.*", code=~"5.."}[5m]))
            / sum(rate(muster_requests_total{route!~".*/console/.*"}[5m]))
      - record: muster:errors:ratio_rate30m
        expr: |
          sum(rate(muster_requests_total{route!~".*/console/.*", code=~"5.."}[30m]))
            / sum(rate(muster_requests_total{route!~".*/console/.*"}[30m]))
      - record: muster:errors:ratio_rate1h
        expr: |
          sum(rate(muster_requests_total{route!~".*/console/.*", code=~"5.."}[1h]))
            / sum(rate(muster_requests_total{route!~".*/console/.*"}[1h]))
      - record: muster:errors:ratio_rate6h
        expr: |
          sum(rate(muster_requests_total{route!~".*/console/.*", code=~"5.."}[6h]))
            / sum(rate(muster_requests_total{route!~".*/console/.*"}[6h]))
      - alert: MusterBurnsErrorBudgetFast
        expr: muster:errors:ratio_rate1h > 14.4 * 0.001 and muster:errors:ratio_rate5m > 14.4 * 0.001
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The error budget is burning fast."
      - alert: MusterBurnsErrorBudget
        expr: muster:errors:ratio_rate6h > 6 * 0.001 and muster:errors:ratio_rate30m > 6 * 0.001
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "The error budget is burning."
      - alert: MusterDown
        expr: absent(up{job="muster"} == 1)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No node can be scraped."

  - name: muster-matching
    rules:
      - alert: MusterHasNoMatcher
        expr: (sum(muster_leased_pools) or vector(0)) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No node leases a pool."
      - alert: MusterModeFails
        expr: sum by (mode) (rate(muster_mode_failures_total[5m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Matching fails for {{ $labels.mode }}."
      - alert: MusterWaitsAreLong
        expr: histogram_quantile(0.95, sum by (mode, le) (rate(muster_wait_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Waits are long for {{ $labels.mode }}."
      - alert: MusterLosesClaims
        expr: sum by (mode) (rate(muster_claims_total{result="lost"}[10m])) / sum by (mode) (rate(muster_claims_total[10m])) > 0.2
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Many claims are lost in {{ $labels.mode }}."
      - alert: MusterPushesLate
        expr: histogram_quantile(0.99, sum by (le) (rate(muster_push_lag_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Pushes are late."

  - name: muster-fleet
    rules:
      - alert: MusterMatchesLackServers
        expr: sum by (fleet, datacenter) (muster_fleet_waiting_matches) > 0 and sum by (fleet, datacenter) (muster_fleet_servers{state="WARM"}) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Matches wait for a server of {{ $labels.fleet }} in {{ $labels.datacenter }}."
      - alert: MusterFleetBelowTarget
        expr: sum by (fleet, datacenter) (muster_fleet_servers{state=~"WARM|BOOTING"}) < sum by (fleet, datacenter) (muster_fleet_warm_target) / 2
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.fleet }} in {{ $labels.datacenter }} is below its warm target."
      - alert: MusterHostIsQuarantined
        expr: sum by (fleet, datacenter) (muster_fleet_quarantined_hosts) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Players cannot connect to a host of {{ $labels.fleet }} in {{ $labels.datacenter }}."
      - alert: MusterServersDoNotStart
        expr: sum by (fleet, datacenter) (muster_fleet_failing_hosts) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Servers of {{ $labels.fleet }} fail to start in {{ $labels.datacenter }}."

  - name: muster-upkeep
    rules:
      - alert: MusterLoopFails
        expr: sum by (loop) (rate(muster_pass_failures_total[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The background loop {{ $labels.loop }} keeps failing."
      - alert: MusterSnapshotIsOld
        expr: max(muster_oldest_snapshot_seconds) > 900
        labels: {severity: ticket}
        annotations:
          summary: "A transaction holds vacuum back."
      - alert: MusterRetentionIsLate
        expr: min(muster_history_overdue_partitions) > 0
        for: 1d
        labels: {severity: ticket}
        annotations:
          summary: "History is past its retention."
      - alert: MusterDropsWebhookEvents
        expr: sum by (webhook) (increase(muster_webhook_events_total{outcome="dropped"}[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Events for {{ $labels.webhook }} were given up."
      - alert: MusterWebhookIsSuspended
        expr: max by (webhook) (muster_webhook_suspended) == 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Nothing is sent to {{ $labels.webhook }}, which answered 410 or sent Retry-After."
      - alert: MusterWebhookIsFailing
        expr: >
          sum by (webhook) (increase(muster_webhook_events_total{outcome="failed"}[15m])) > 0
          and sum by (webhook) (increase(muster_webhook_events_total{outcome="delivered"}[15m])) == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Every attempt to reach {{ $labels.webhook }} fails, and its backlog grows."
