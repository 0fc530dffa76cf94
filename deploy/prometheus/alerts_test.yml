# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a node that stays down fires, and a restart or another job does not
    interval: 1m
    input_series:
      - series: up{job="picket", instance="a"}
        values: 0x5
      - series: up{job="picket", instance="b"}
        values: 1 1 1 1 0 0
      - series: up{job="other", instance="c"}
        values: 0x5
    alert_rule_test:
      - alertname: PicketDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, job: picket, instance: a }
            exp_annotations:
              summary: "a cannot be scraped. Check the process and the secret."

  - name: a target that is gone fires
    interval: 1m
    input_series:
      - series: up{job="picket", instance="a"}
        values: 1 1 stale
    alert_rule_test:
      - { alertname: PicketGone, eval_time: 3m, exp_alerts: [] }
      - alertname: PicketGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, job: picket }
            exp_annotations:
              summary: "Prometheus has no target in the job picket."

  - name: failed tasks fire once for all nodes, and open ones do not
    interval: 1m
    input_series:
      - series: picket_tasks{instance="a", pool="p", state="failed"}
        values: 0 197x7
      - series: picket_tasks{instance="b", pool="p", state="failed"}
        values: 0 197x7
      - series: picket_tasks{instance="a", pool="p", state="open"}
        values: 500x8
    alert_rule_test:
      - { alertname: PicketFailedTasks, eval_time: 5m, exp_alerts: [] }
      - alertname: PicketFailedTasks
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, pool: p }
            exp_annotations:
              summary: "Failed tasks in p: 197. See picket tasks list --state failed."

  - name: blocked tasks fire, and so does an old ready task unless its pool has workers
    interval: 1m
    input_series:
      - series: picket_blocked_tasks{instance="a", pool="idle"}
        values: 0 3x7
      - series: picket_oldest_ready_task_seconds{instance="a", pool="idle"}
        values: 0+60x20
      - series: picket_tasks{instance="a", pool="idle", state="claimed"}
        values: 0x20
      - series: picket_oldest_ready_task_seconds{instance="a", pool="busy"}
        values: 0+60x20
      - series: picket_tasks{instance="a", pool="busy", state="claimed"}
        values: 0x10 1 0x9
    alert_rule_test:
      - { alertname: PicketBlockedTasks, eval_time: 5m, exp_alerts: [] }
      - alertname: PicketBlockedTasks
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, pool: idle }
            exp_annotations:
              summary: "Tasks in idle that wait for a verdict: 3. See picket tasks list --state blocked."
      - { alertname: PicketPoolUnserved, eval_time: 15m, exp_alerts: [] }
      - alertname: PicketPoolUnserved
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, pool: idle }
            exp_annotations:
              summary: "A task in idle has been ready for 20m 0s, and no worker has a claim there."

  - name: steady takeovers fire, and the pause after a restore does while it lasts
    interval: 1m
    input_series:
      - series: picket_takeovers_total{instance="a"}
        values: 0+1x40
      - series: picket_pause_seconds{instance="a"}
        values: 0 120 60 0
    alert_rule_test:
      - { alertname: PicketManyTakeovers, eval_time: 15m, exp_alerts: [] }
      - alertname: PicketManyTakeovers
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Leases keep expiring. Workers are dying, or their ttl is too short."
      - alertname: PicketPaused
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The ledger may have lost commits. Claims and writes pause for 2m 0s more."
      - { alertname: PicketPaused, eval_time: 3m, exp_alerts: [] }

  - name: a ledger that stays unwritable fires
    interval: 1m
    input_series:
      - series: picket_ledger_up{instance="a"}
        values: 1 1 0 0 1
    alert_rule_test:
      - { alertname: PicketLedgerDown, eval_time: 2m, exp_alerts: [] }
      - alertname: PicketLedgerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: "a cannot write its ledger, and refuses all operations."
      - { alertname: PicketLedgerDown, eval_time: 4m, exp_alerts: [] }

  - name: unknown outcomes that last fire once for all nodes
    interval: 1m
    input_series:
      - series: picket_unknown_operations{instance="a"}
        values: 3x11 0
      - series: picket_unknown_operations{instance="b"}
        values: 3x11 0
    alert_rule_test:
      - { alertname: PicketUnknownOutcomes, eval_time: 9m, exp_alerts: [] }
      - alertname: PicketUnknownOutcomes
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Unknown outcomes: 3. Resolve them on the dashboard."
      - { alertname: PicketUnknownOutcomes, eval_time: 12m, exp_alerts: [] }

  - name: a route fires when over 5% of its requests fail
    interval: 1m
    input_series:
      - series: picket_requests_total{route="/bad", outcome="forwarded"}
        values: 0+100x15
      - series: picket_errors_total{route="/bad", code="upstream_unreachable"}
        values: 0+5x15
      - series: picket_errors_total{route="/bad", code="outcome_unknown"}
        values: 0+5x15
      - series: picket_requests_total{route="/good", outcome="forwarded"}
        values: 0+100x15
      - series: picket_errors_total{route="/good", code="upstream_unreachable"}
        values: 0+4x15
      - series: picket_errors_total{route="/good", code="key_reused"}
        values: 0+50x15
    alert_rule_test:
      - alertname: PicketUpstreamFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, route: /bad }
            exp_annotations:
              summary: "10% of requests on /bad fail."

  - name: a stream of stale tokens fires, and one takeover does not
    interval: 1m
    input_series:
      - series: picket_errors_total{route="/bad", code="stale_token"}
        values: 0+1x20
      - series: picket_errors_total{route="/good", code="lease_ended"}
        values: 0x17 50 50 50
    alert_rule_test:
      - alertname: PicketStaleWorker
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, route: /bad }
            exp_annotations:
              summary: "A worker keeps using an old token on /bad."

  - name: a drain that goes on fires, and a short one does not
    interval: 1m
    input_series:
      - series: picket_errors_total{route="/bad", code="fence_draining"}
        values: 0+1x15
      - series: picket_errors_total{route="/good", code="fence_draining"}
        values: 0x12 5 10 10
    alert_rule_test:
      - alertname: PicketFenceBlocked
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, route: /bad }
            exp_annotations:
              summary: "Earlier writes keep holding back new ones on /bad."

  - name: overload that goes on fires
    interval: 1m
    input_series:
      - series: picket_errors_total{instance="a", route="/", code="overloaded"}
        values: 0+9x10 90x5
    alert_rule_test:
      - { alertname: PicketOverloaded, eval_time: 3m, exp_alerts: [] }
      - alertname: PicketOverloaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "a is refusing requests for lack of room."
      - { alertname: PicketOverloaded, eval_time: 15m, exp_alerts: [] }

  - name: commits fire when over 1% of them take over 250 ms
    interval: 1m
    input_series:
      - series: picket_commit_seconds_bucket{instance="a", le="0.25"}
        values: 0+950x15
      - series: picket_commit_seconds_bucket{instance="a", le="0.5"}
        values: 0+1000x15
      - series: picket_commit_seconds_bucket{instance="a", le="+Inf"}
        values: 0+1000x15
      - series: picket_commit_seconds_bucket{instance="b", le="0.25"}
        values: 0+995x15
      - series: picket_commit_seconds_bucket{instance="b", le="0.5"}
        values: 0+1000x15
      - series: picket_commit_seconds_bucket{instance="b", le="+Inf"}
        values: 0+1000x15
    alert_rule_test:
      - alertname: PicketSlowCommits
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "Commits on a are slow. Check the ledger's disk."

  - name: one lost line of the access log fires for ten minutes
    interval: 1m
    input_series:
      - series: picket_access_log_dropped_lines_total{instance="a"}
        values: 0 0 1x20
    alert_rule_test:
      - { alertname: PicketAccessLogLosingLines, eval_time: 1m, exp_alerts: [] }
      - alertname: PicketAccessLogLosingLines
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "a cannot write all of its access log."
      - { alertname: PicketAccessLogLosingLines, eval_time: 15m, exp_alerts: [] }
