# Prometheus alert rules for Weir.
groups:
  - name: weir
    rules:
      - alert: WeirNotReady
        expr: weir_ready == 0 or up{job="weir"} == 0
        for: 5m
        annotations: {summary: "Weir is down, disconnected or not taking input; /-/ready says why."}
      - alert: WeirOutboxFilling
        expr: sum without (broker) (weir_outbox_bytes) > ignoring (limit) weir_limit_bytes{limit="outbox"} / 2
        for: 5m
        annotations: {summary: "The outbox is half full. Input stops at limits.outbox."}
      - alert: WeirReleasingEarly
        expr: increase(weir_early_releases_total[10m]) > 0
        annotations: {summary: "A limit is reached, so thinning is weaker."}
      - alert: WeirMessageErrors
        expr: increase(weir_messages_errors_total[10m]) > 0
        for: 30m
        annotations: {summary: "Messages keep being unreadable, or rejected by the broker."}
      - alert: WeirNotice
        expr: weir_notices > 0
        for: 30m
        annotations: {summary: "A pipeline gets no messages, or none with a field that it names; the status page says which."}
      - alert: WeirMayHaveLostMessages
        expr: >
          increase(weir_session_warnings_total{kind="lost"}[1h]) > 0 or increase(weir_input_shed_total[1h]) > 0
          or weir_state_damage_total > 0
        annotations: {summary: "The broker lost Weir's session, paused input overflowed, or the state was damaged; the log says which."}
      - alert: WeirReloadRefused
        expr: weir_config_last_reload_successful == 0
        annotations: {summary: "The configuration file is bad, and the next start will fail."}
