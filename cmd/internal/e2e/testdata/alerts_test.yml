rule_files: [../../../../docs/alerts.yml]
tests:
  - name: two errors in a hundred page within the hour
    interval: 1m
    input_series:
      - {series: 'muster_requests_total{route="frame", code="200"}', values: 0+980x70}
      - {series: 'muster_requests_total{route="frame", code="503"}', values: 0+20x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: MusterBurnsErrorBudgetFast
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "The error budget is burning fast."}

  - name: refusals, the console and errors within the budget page nobody
    interval: 1m
    input_series:
      - {series: 'muster_requests_total{route="frame", code="200"}', values: 0+1000x70}
      - {series: 'muster_requests_total{route="frame", code="409"}', values: 0+1000x70}
      - {series: 'muster_requests_total{route="frame", code="503"}', values: 0+1x70}
      - {series: 'muster_requests_total{route="GET /console/pages/fleet", code="500"}', values: 0+1000x70}
    alert_rule_test:
      - {eval_time: 65m, alertname: MusterBurnsErrorBudgetFast}
      - {eval_time: 65m, alertname: MusterBurnsErrorBudget}

  - name: the last matcher goes
    interval: 1m
    input_series:
      - {series: muster_leased_pools, values: 3 3 3 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: MusterHasNoMatcher}
      - eval_time: 6m
        alertname: MusterHasNoMatcher
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No node leases a pool."}
