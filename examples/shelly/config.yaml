# For Gen2 and later. A NotifyStatus carries only what has changed. A deadband remembers each
# listed field by itself, so whoever merges the output has every one within its tolerance.
pipelines:
  - name: notifications
    from: +/events/rpc
    # Only meter readings are thinned. Any other name, such as output, alarm or errors, passes.
    # The first pattern has the components that hold meters, and the second their readings. To thin
    # another, add it there, and to field below.
    urgent:
      when: >-
        payload.method != "NotifyStatus" || any(toPairs(payload.params), #[0] != "ts" && (
          #[0] not matches '^(switch:[0-3]|pm1:0|em1:[0-2]|em:0)$' || type(#[1]) != "map" || any(keys(#[1]),
          # not matches '^(id|(ret_)?aenergy|([abcn]_|total_)?(apower|act_power|aprt_power|current|voltage|pf|freq))$')))
    steps:
      - deadband:
          heartbeat: 5m
          field: [
            params.switch:0.apower, params.switch:0.current, params.switch:0.voltage, params.switch:0.aenergy.minute_ts,
            params.switch:1.apower, params.switch:1.current, params.switch:1.voltage, params.switch:1.aenergy.minute_ts,
            params.switch:2.apower, params.switch:2.current, params.switch:2.voltage, params.switch:2.aenergy.minute_ts,
            params.switch:3.apower, params.switch:3.current, params.switch:3.voltage, params.switch:3.aenergy.minute_ts,
            params.pm1:0.apower, params.pm1:0.current, params.pm1:0.voltage, params.pm1:0.aenergy.minute_ts,
            params.em1:0.act_power, params.em1:0.current, params.em1:0.voltage,
            params.em1:1.act_power, params.em1:1.current, params.em1:1.voltage,
            params.em1:2.act_power, params.em1:2.current, params.em1:2.voltage,
            params.em:0.a_act_power, params.em:0.b_act_power, params.em:0.c_act_power,
            params.em:0.a_voltage, params.em:0.b_voltage, params.em:0.c_voltage, params.em:0.n_current,
            params.em:0.a_freq, params.em1:0.freq, params.pm1:0.freq, params.switch:0.freq,
            params.pm1:0.ret_aenergy.minute_ts, params.switch:0.ret_aenergy.minute_ts]
          # Energy is counted by the minute, so each new minute_ts passes.
          change: {
            params: 10%,
            params.switch:0.voltage: 5, params.switch:0.aenergy.minute_ts: 0,
            params.switch:1.voltage: 5, params.switch:1.aenergy.minute_ts: 0,
            params.switch:2.voltage: 5, params.switch:2.aenergy.minute_ts: 0,
            params.switch:3.voltage: 5, params.switch:3.aenergy.minute_ts: 0,
            params.pm1:0.voltage: 5, params.pm1:0.aenergy.minute_ts: 0,
            params.em1:0.voltage: 5, params.em1:1.voltage: 5, params.em1:2.voltage: 5,
            params.em:0.a_voltage: 5, params.em:0.b_voltage: 5, params.em:0.c_voltage: 5,
            params.em:0.a_freq: 0.2, params.em1:0.freq: 0.2, params.pm1:0.freq: 0.2, params.switch:0.freq: 0.2,
            params.pm1:0.ret_aenergy.minute_ts: 0, params.switch:0.ret_aenergy.minute_ts: 0}
    to: "calm/{topic}"

  # If status_ntf is on, each component also sends its whole status.
  - name: status
    from: +/status/+
    steps:
      - deadband:
          heartbeat: 5m
          ignore: [aenergy.total, ret_aenergy.total, aprt_power, pf]
          change: {apower: 10%, act_power: 10%, current: 10%, voltage: 5, freq: 0.2, temperature.tC: 2, temperature.tF: 3.6,
                   tC: 0.3, tF: 0.54, rh: 2}
    to: "calm/{topic}"

  - {name: online, from: +/online, retained: process, retain: true, to: "calm/{topic}"}
