# For `promtool test rules`. Trouble starts in the 11th minute of each series: an
# alert is silent until it has lasted, and then fires.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="weir"}', values: 1x10 0x30 }
    alert_rule_test:
      - { alertname: WeirDown, eval_time: 12m }
      - alertname: WeirDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, job: weir }
            exp_annotations:
              summary: weir does not answer. See `systemctl status weir` and its log.
  - interval: 1m
    input_series:
      - { series: 'weir_state{state="shaping"}', values: 1x10 0x30 }
      - { series: 'weir_state{state="stopping"}', values: 0x41 }
    alert_rule_test:
      - { alertname: WeirNotShaping, eval_time: 15m }
      - alertname: WeirNotShaping
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, state: shaping }
            exp_annotations:
              summary: weir runs but does not shape. `weir status` says why.
  - interval: 1m
    input_series:
      - { series: 'weir_last_reload_successful', values: 1x10 0x30 }
    alert_rule_test:
      - { alertname: WeirReloadRefused, eval_time: 20m }
      - alertname: WeirReloadRefused
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: weir refused its changed configuration, and runs the old one. `weir status` has the error.
  - interval: 1m
    input_series:
      - { series: 'weir_warnings{kind="cpu"}', values: 0x10 1x30 }
      - { series: 'weir_warnings{kind="unmatched_rule"}', values: 1x41 }
    alert_rule_test:
      - { alertname: WeirCPULimit, eval_time: 15m }
      - alertname: WeirCPULimit
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, kind: cpu }
            exp_annotations:
              summary: The CPU cannot keep up with the traffic. `weir status` says what helps.
  - interval: 1m
    input_series:
      - { series: 'weir_table_entries{direction="upload",table="flows"}', values: 85x10 95x30 }
      - { series: 'weir_table_limit_entries{direction="upload",table="flows"}', values: 100x41 }
    alert_rule_test:
      - { alertname: WeirTableNearlyFull, eval_time: 20m }
      - alertname: WeirTableNearlyFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, direction: upload, table: flows }
            exp_annotations:
              summary: The flows table of upload is over 90% full. Look for a scan or a flood with `weir flows`.
  - interval: 1m
    input_series:
      - { series: 'weir_dropped_packets_total{direction="upload",class="tv",cause="overflow"}', values: 0+10x10 200+100x30 }
      - { series: 'weir_dropped_packets_total{direction="upload",class="tv",cause="delay"}', values: 0+200x41 }
      - { series: 'weir_received_packets_total{direction="upload",class="tv"}', values: 0+1000x41 }
    alert_rule_test:
      - { alertname: WeirClassOverflowing, eval_time: 25m }
      - alertname: WeirClassOverflowing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, direction: upload, class: tv }
            exp_annotations:
              summary: Class tv loses over 5% of its upload to a full bucket. Raise its rate, ceil or bucket.
  - interval: 1m
    input_series:
      - { series: 'weir_calls{direction="upload",class="voice",admission="refused"}', values: 0x10 2x30 }
      - { series: 'weir_calls{direction="upload",class="voice",admission="admitted"}', values: 5x41 }
    alert_rule_test:
      - { alertname: WeirCallsRefused, eval_time: 12m }
      - alertname: WeirCallsRefused
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, direction: upload, class: voice, admission: refused }
            exp_annotations:
              summary: Class voice has more upload calls than fit. Raise its rate.
