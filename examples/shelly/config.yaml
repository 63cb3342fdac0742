# A Shelly's NotifyStatus carries only what has changed, so a later message replaces an
# earlier one only if it has the same fields. Presses and switchings are never thinned.
pipelines:
  - name: shelly
    from: +/events/rpc
    group_by: [topic, {names_in: params}]
    urgent:
      when: payload.method != "NotifyStatus" || payload matches '"(output|state)"'
    steps:
      - throttle: {interval: 30s, mode: both}
    to: "calm/{topic}"
