# promtool test rules deploy/alerts_test.yml
#
# A series has one value a minute. "1x9" is ten ones, "0+5x2" is 0 5 10, and "_x9" is nine minutes without a scrape.
rule_files: [alerts.yml]
tests:
  - name: not ready for five minutes, and ready again
    interval: 1m
    input_series: [{series: 'weir_ready{instance="a"}', values: 1x9 0x9 1x20}]
    alert_rule_test:
      - {alertname: WeirNotReady, eval_time: 14m}
      - {alertname: WeirNotReady, eval_time: 15m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: &notReady {
          summary: "Weir is down, disconnected, not taking input or not delivering; /-/ready says why."}}]}
      - {alertname: WeirNotReady, eval_time: 31m}
  - name: down, not ready and ready in turns
    interval: 1m
    input_series:
      - {series: 'weir_ready{job="weir"}', values: 1 0 0 stale _ 1 0 0 stale _ 1}
      - {series: 'up{job="weir"}', values: 1 1 1 0 0 1 1 1 0 0 1}
      - {series: 'up{job="other"}', values: 0x10}
    alert_rule_test:
      - {alertname: WeirNotReady, eval_time: 10m, exp_alerts: [{exp_labels: {job: weir}, exp_annotations: *notReady}]}

  - name: one broker refuses output for a while, and the other is only slow
    interval: 1m
    input_series:
      - {series: 'weir_outbox_oldest_seconds{broker="output_broker"}', values: 30+60x9 0x5}
      - {series: 'weir_outbox_refused{broker="output_broker", reason="not authorized (reason code 0x87)"}', values: 1x9 stale}
      - {series: 'weir_outbox_oldest_seconds{broker="broker"}', values: 600+60x15}
    alert_rule_test:
      - {alertname: WeirOutputNotTaken, eval_time: 4m}
      - alertname: WeirOutputNotTaken
        eval_time: 5m
        exp_alerts:
          - exp_labels: {broker: output_broker, reason: not authorized (reason code 0x87)}
            exp_annotations:
              summary: "output_broker does not take some or all output: not authorized (reason code 0x87). The oldest message has waited 5m 30s."
      - {alertname: WeirOutputNotTaken, eval_time: 10m}

  - name: two outboxes together are half full, with short breaks
    interval: 1m
    input_series:
      - {series: 'weir_outbox_bytes{instance="a", broker="broker"}', values: 30x40}
      - {series: 'weir_outbox_bytes{instance="a", broker="output_broker"}', values: 20x9 21x3 0 21x3 0x20}
      - {series: 'weir_limit_bytes{instance="a", limit="outbox"}', values: 100x40}
      - {series: 'weir_limit_bytes{instance="a", limit="held"}', values: 10x40}
    alert_rule_test:
      - {alertname: WeirOutboxFilling, eval_time: 14m}
      - {alertname: WeirOutboxFilling, eval_time: 18m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: {
          summary: "The outbox is half full. Input stops at limits.outbox."}}]}
      - {alertname: WeirOutboxFilling, eval_time: 30m}
  - name: the outbox fills and drains between two scrapes
    interval: 1m
    input_series: [{series: weir_input_pauses_total, values: 0x4 1x20}]
    alert_rule_test:
      - {alertname: WeirInputPaused, eval_time: 4m}
      - {alertname: WeirInputPaused, eval_time: 5m, exp_alerts: [{exp_labels: {trouble: input_paused}, exp_annotations: {
          summary: "The outbox has reached limits.outbox, which stops input."}}]}
      - {alertname: WeirInputPaused, eval_time: 16m}

  - name: early releases before the first scrape, as many after a restart, and then more
    interval: 1m
    input_series:
      - {series: 'weir_early_releases_total{limit="groups"}', values: _x5 7x39 8x20}
      - {series: process_start_time_seconds, values: _x5 290x19 1490x40}
      - {series: weir_build_info, values: _x5 1x60}
    alert_rule_test:
      - {alertname: WeirReleasingEarly, eval_time: 5m, exp_alerts: &early [{exp_labels: {trouble: early_release, limit: groups}, exp_annotations: {
          summary: "A limit is reached, so thinning is weaker."}}]}
      - {alertname: WeirReleasingEarly, eval_time: 24m}
      - {alertname: WeirReleasingEarly, eval_time: 25m, exp_alerts: *early}
      - {alertname: WeirReleasingEarly, eval_time: 44m}
      - {alertname: WeirReleasingEarly, eval_time: 45m, exp_alerts: *early}

  - name: a burst of errors
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="missing_field"}', values: 0x4 15000x60}]
    alert_rule_test:
      - {alertname: WeirMessageErrors, eval_time: 5m, exp_alerts: &errors [{exp_labels: {trouble: errors, reason: missing_field}, exp_annotations: {
          summary: "Many messages were unreadable, or some keep being so; the status page names the field."}}]}
      - {alertname: WeirMessagesRejected, eval_time: 5m}
      - {alertname: WeirMessageErrors, eval_time: 36m}
  - name: a burst of errors before the first scrape
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="missing_field"}', values: _x5 100x10}]
    alert_rule_test: [{alertname: WeirMessageErrors, eval_time: 5m, exp_alerts: *errors}]
  - name: a few errors that keep coming
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="missing_field"}', values: 0+1x40 40x20}]
    alert_rule_test:
      - {alertname: WeirMessageErrors, eval_time: 19m}
      - {alertname: WeirMessageErrors, eval_time: 31m, exp_alerts: *errors}
      - {alertname: WeirMessageErrors, eval_time: 51m}
  - name: a few errors at one time
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="missing_field"}', values: 0x4 99x40}]
    alert_rule_test:
      - {alertname: WeirMessageErrors, eval_time: 5m}
      - {alertname: WeirMessageErrors, eval_time: 25m}

  - name: 15,000 rejections within 15 minutes
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="rejected"}', values: 0x4 1000+1000x14 15000x70}]
    alert_rule_test:
      - {alertname: WeirMessagesRejected, eval_time: 4m}
      - {alertname: WeirMessagesRejected, eval_time: 20m, exp_alerts: &rejected [{exp_labels: {trouble: rejected, reason: rejected}, exp_annotations: {
          summary: "A broker has rejected output for good; the status page says why, and where it is."}}]}
      - {alertname: WeirMessageErrors, eval_time: 35m}
      - {alertname: WeirMessagesRejected, eval_time: 80m}
  - name: one rejection before the first scrape
    interval: 1m
    input_series: [{series: 'weir_messages_errors_total{reason="rejected"}', values: _x5 1x10}]
    alert_rule_test: [{alertname: WeirMessagesRejected, eval_time: 5m, exp_alerts: *rejected}]

  - name: a notice that each restart clears for a while
    interval: 1m
    input_series: [{series: 'weir_notices{kind="no_messages"}', values: 1x19 0x9 1x19 0x9}]
    alert_rule_test:
      - {alertname: WeirNotice, eval_time: 19m}
      - {alertname: WeirNotice, eval_time: 45m, exp_alerts: [{exp_labels: {kind: no_messages}, exp_annotations: {
          summary: "A pipeline gets no messages, or none with a field that it names; the status page says which."}}]}
      - {alertname: WeirNotice, eval_time: 50m}

  - name: a session lost before the first scrape, and again at a restart, while another Weir runs on
    interval: 1m
    input_series:
      - {series: 'weir_session_warnings_total{instance="a", kind="lost"}', values: _x5 1x100}
      - {series: 'weir_session_warnings_total{instance="a", kind="qos0"}', values: _x5 1x100}
      - {series: 'process_start_time_seconds{instance="a"}', values: _x5 290x74 4790x25}
      - {series: 'weir_build_info{instance="a"}', values: _x5 1x100}
      - {series: 'weir_session_warnings_total{instance="b", kind="lost"}', values: 1x105}
      - {series: 'process_start_time_seconds{instance="b"}', values: 0x105}
      - {series: 'weir_build_info{instance="b"}', values: 1x105}
    alert_rule_test:
      - {alertname: WeirMayHaveLostMessages, eval_time: 62m, exp_alerts: &session [{exp_labels: {instance: a, trouble: session_lost, kind: lost}, exp_annotations: &lost {
          summary: "The broker lost Weir's session, paused input overflowed, or the state was damaged; the log says which."}}]}
      - {alertname: WeirMayHaveLostMessages, eval_time: 79m}
      - {alertname: WeirMayHaveLostMessages, eval_time: 80m, exp_alerts: *session}
  - name: hours without a scrape repeat nothing, and hide nothing
    interval: 1m
    input_series:
      - {series: 'weir_session_warnings_total{kind="lost"}', values: 1x9 _x180 1x10}
      - {series: weir_input_shed_total, values: 0x9 _x180 40x10}
      - {series: process_start_time_seconds, values: 0x9 _x180 0x10}
      - {series: weir_build_info, values: 1x9 _x180 1x10}
    alert_rule_test:
      - {alertname: WeirMayHaveLostMessages, eval_time: 195m, exp_alerts: &shed [{exp_labels: {trouble: input_shed}, exp_annotations: *lost}]}
  - name: a count that starts anew, where the start time is not scraped
    interval: 1m
    input_series: [{series: weir_input_shed_total, values: 40x69 3x10}]
    alert_rule_test:
      - {alertname: WeirMayHaveLostMessages, eval_time: 69m}
      - {alertname: WeirMayHaveLostMessages, eval_time: 70m, exp_alerts: *shed}
  - name: damage, and a restart soon after
    interval: 1m
    input_series: [{series: 'weir_state_damage_total{instance="a"}', values: 1 0x70}]
    alert_rule_test:
      - {alertname: WeirMayHaveLostMessages, eval_time: 30m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: *lost}]}
      - {alertname: WeirMayHaveLostMessages, eval_time: 61m}

  - name: a bad reload, and then a good one
    interval: 1m
    input_series: [{series: 'weir_config_last_reload_successful{instance="a"}', values: 0 1}]
    alert_rule_test:
      - {alertname: WeirReloadRefused, eval_time: 0m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: {
          summary: "The configuration file is bad, and the next start will fail."}}]}
      - {alertname: WeirReloadRefused, eval_time: 1m}

  - name: a budget that will not last, and then stops
    interval: 1m
    input_series:
      - {series: 'weir_budget_stop_foreseen{instance="a"}', values: 0x9 1x60}
      - {series: 'weir_budget_stopped{instance="a"}', values: 0x39 1x20 0x10}
    alert_rule_test:
      - {alertname: WeirBudgetWillNotLast, eval_time: 20m}
      - {alertname: WeirBudgetWillNotLast, eval_time: 30m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: {
          summary: "At this rate the budget will not last the period. Raise max_scale, or set expire."}}]}
      - {alertname: WeirBudgetWillNotLast, eval_time: 45m}
      - {alertname: WeirBudgetStopped, eval_time: 39m}
      - {alertname: WeirBudgetStopped, eval_time: 40m, exp_alerts: [{exp_labels: {instance: a}, exp_annotations: {
          summary: "The budget is spent, and output waits for the next period. Raise max_scale, or set expire."}}]}
