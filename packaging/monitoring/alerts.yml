# Alert rules for Prometheus. WeirDown expects the scrape job to be named "weir".
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: weir does not answer. See `systemctl status weir` and its log.
      - alert: WeirNotShaping
        expr: weir_state{state="shaping"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: weir runs but does not shape. `weir status` says why.
      - alert: WeirReloadRefused
        expr: weir_last_reload_successful == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: weir refused its changed configuration, and runs the old one. `weir status` has the error.
      - alert: WeirCPULimit
        expr: weir_warnings{kind="cpu"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The CPU cannot keep up with the traffic. `weir status` says what helps.
      - alert: WeirTableNearlyFull
        expr: weir_table_entries / weir_table_limit_entries > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.table }} table of {{ $labels.direction }} is over 90% full. Look for a scan or a flood with `weir flows`.
      - alert: WeirClassOverflowing
        expr: rate(weir_dropped_packets_total{cause="overflow"}[5m]) / ignoring (cause) rate(weir_received_packets_total[5m]) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Class {{ $labels.class }} loses over 5% of its {{ $labels.direction }} to a full bucket. Raise its rate, ceil or bucket.
      - alert: WeirCallsRefused
        expr: weir_calls{admission="refused"} > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Class {{ $labels.class }} has more {{ $labels.direction }} calls than fit. Raise its rate.
