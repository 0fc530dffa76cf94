# Alert rules for picket. They expect its scrape job to be called "picket".
groups:
  - name: picket
    rules:
      - alert: PicketDown
        expr: up{job="picket"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check the process and the secret."

      # A target that service discovery has dropped has no `up` at all.
      - alert: PicketGone
        expr: absent(up{job="picket"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus has no target in the job picket."

      - alert: PicketLedgerDown
        expr: picket_ledger_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write its ledger, and refuses all operations."

      # The nodes of one ledger all report its count, so this takes the greatest, not the sum.
      - alert: PicketUnknownOutcomes
        expr: max without (instance, pod) (picket_unknown_operations) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Unknown outcomes: {{ $value }}. Resolve them on the dashboard."

      - alert: PicketFailedTasks
        expr: max without (instance, pod, state) (picket_tasks{state="failed"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Failed tasks in {{ $labels.pool }}: {{ $value }}. See picket tasks list --state failed."

      - alert: PicketBlockedTasks
        expr: max without (instance, pod) (picket_blocked_tasks) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Tasks in {{ $labels.pool }} that wait for a verdict: {{ $value }}. See picket tasks list --state blocked."

      # A long line alone is no fault, so this fires only if nobody works on the pool.
      - alert: PicketPoolUnserved
        expr: |
          max without (instance, pod) (picket_oldest_ready_task_seconds) > 900
          unless max without (instance, pod, state)
            (max_over_time(picket_tasks{state="claimed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A task in {{ $labels.pool }} has been ready for {{ $value | humanizeDuration }}, and no worker has a claim there."

      - alert: PicketManyTakeovers
        expr: sum without (instance, pod) (increase(picket_takeovers_total[15m])) > 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Leases keep expiring. Workers are dying, or their ttl is too short."

      - alert: PicketPaused
        expr: max without (instance, pod) (picket_pause_seconds) > 0
        labels: { severity: warning }
        annotations:
          summary: "The ledger may have lost commits. Claims and writes pause for {{ $value | humanizeDuration }} more."

      - alert: PicketUpstreamFailing
        expr: |
          sum without (code)
            (rate(picket_errors_total{code=~"upstream_unreachable|outcome_unknown"}[5m]))
          / sum without (outcome) (rate(picket_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests on {{ $labels.route }} fail."

      # A takeover causes a few refusals. A steady stream is a worker that does not stop.
      - alert: PicketStaleWorker
        expr: |
          sum without (code) (rate(picket_errors_total{code=~"stale_token|lease_ended"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A worker keeps using an old token on {{ $labels.route }}."

      - alert: PicketFenceBlocked
        expr: sum without (code) (rate(picket_errors_total{code="fence_draining"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Earlier writes keep holding back new ones on {{ $labels.route }}."

      - alert: PicketOverloaded
        expr: sum without (code, route) (rate(picket_errors_total{code="overloaded"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is refusing requests for lack of room."

      - alert: PicketSlowCommits
        expr: histogram_quantile(0.99, rate(picket_commit_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits on {{ $labels.instance }} are slow. Check the ledger's disk."

      - alert: PicketAccessLogLosingLines
        expr: increase(picket_access_log_dropped_lines_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write all of its access log."
