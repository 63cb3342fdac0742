# Prometheus alert rules for Weir, scraped as the job "weir". alerts_test.yml tests them.
groups:
  - name: weir
    # The records need their order, and an interval below Prometheus's lookback of 5 minutes.
    interval: 1m
    rules:
      # increase() misses what Weir counted before the first scrape, and a restart that ends at the same count.
      # So alerts read weir:trouble:new, which is what has been counted since the evaluation before.
      - record: weir:started
        expr: process_start_time_seconds and on (job, instance) weir_build_info
      - {record: "weir:trouble:count", labels: {trouble: errors}, expr: 'weir_messages_errors_total{reason!="rejected"}'}
      - {record: "weir:trouble:count", labels: {trouble: rejected}, expr: 'weir_messages_errors_total{reason="rejected"}'}
      - {record: "weir:trouble:count", labels: {trouble: early_release}, expr: weir_early_releases_total}
      - {record: "weir:trouble:count", labels: {trouble: input_paused}, expr: weir_input_pauses_total}
      - {record: "weir:trouble:count", labels: {trouble: input_shed}, expr: weir_input_shed_total}
      - {record: "weir:trouble:count", labels: {trouble: session_lost}, expr: 'weir_session_warnings_total{kind="lost"}'}
      - record: weir:trouble:new
        expr: >
          (
            weir:trouble:count - last_over_time(weir:trouble:count[1d] offset 1s) >= 0
            unless on (job, instance) weir:started != last_over_time(weir:started[1d] offset 1s)
          ) or weir:trouble:count

      # Counting minutes, unlike "for", also finds a trouble that comes and goes.
      - alert: WeirNotReady
        expr: count_over_time(((weir_ready == 0 or up{job="weir"} == 0) == bool 0)[15m:1m]) > 5
        annotations: {summary: "Weir is down, disconnected, not taking input or not delivering; /-/ready says why."}
      - alert: WeirOutputNotTaken
        expr: weir_outbox_oldest_seconds * ignoring (reason) group_left (reason) weir_outbox_refused > 300
        annotations:
          summary: "{{ $labels.broker }} does not take some or all output: {{ $labels.reason }}. The oldest message has waited {{ $value | humanizeDuration }}."
      - alert: WeirOutboxFilling
        expr: count_over_time((sum without (broker) (weir_outbox_bytes) > ignoring (limit) weir_limit_bytes{limit="outbox"} / 2)[15m:1m]) > 5
        annotations: {summary: "The outbox is half full. Input stops at limits.outbox."}
      - alert: WeirBudgetStopped
        expr: weir_budget_stopped == 1
        annotations: {summary: "The budget is spent, and output waits for the next period. Raise max_scale, or set expire."}
      - alert: WeirBudgetWillNotLast
        expr: weir_budget_stop_foreseen == 1 and weir_budget_stopped == 0
        for: 15m
        annotations: {summary: "At this rate the budget will not last the period. Raise max_scale, or set expire."}
      - alert: WeirInputPaused
        expr: sum_over_time(weir:trouble:new{trouble="input_paused"}[10m]) > 0
        annotations: {summary: "The outbox has reached limits.outbox, which stops input."}
      - alert: WeirReleasingEarly
        expr: sum_over_time(weir:trouble:new{trouble="early_release"}[10m]) > 0
        annotations: {summary: "A limit is reached, so thinning is weaker."}
      - alert: WeirMessageErrors
        expr: >
          sum_over_time(weir:trouble:new{trouble="errors"}[30m]) >= 100
          or sum_over_time(weir:trouble:new{trouble="errors"}[10m]) > 0
          and sum_over_time(weir:trouble:new{trouble="errors"}[10m] offset 10m) > 0
          and sum_over_time(weir:trouble:new{trouble="errors"}[10m] offset 20m) > 0
        annotations: {summary: "Many messages were unreadable, or some keep being so; the status page names the field."}
      - alert: WeirMessagesRejected
        expr: sum_over_time(weir:trouble:new{trouble="rejected"}[1h]) > 0
        annotations: {summary: "A broker has rejected output for good; the status page says why, and where it is."}
      - alert: WeirNotice
        expr: weir_notices > 0 and count_over_time((weir_notices > 0)[1h:1m]) > 30
        annotations: {summary: "A pipeline gets no messages, or none with a field that it names; the status page says which."}
      - alert: WeirMayHaveLostMessages
        expr: sum_over_time(weir:trouble:new{trouble=~"session_lost|input_shed"}[1h]) > 0 or max_over_time(weir_state_damage_total[1h]) > 0
        annotations: {summary: "The broker lost Weir's session, paused input overflowed, or the state was damaged; the log says which."}
      - alert: WeirReloadRefused
        expr: weir_config_last_reload_successful == 0
        annotations: {summary: "The configuration file is bad, and the next start will fail."}
