# Freezers with DS18B20 probes, which now and then read 85 or -127, or a wrong digit. A defrost warms them for a
# quarter of an hour. Only a lasting rise, or a probe that has fallen silent, raises an alarm.
broker: {url: "tcp://localhost:1883"}
pipelines:
  - name: freezers
    from: cold/+/celsius
    steps:
      - drop: payload == 85 || payload == -127 # the probe's own error values; unavailable passes
      - despike: {jump: 10, max_wait: 5m} # longer than the probes' interval
      - deadband: {change: 0.5, heartbeat: 30m}
    urgent:
      crosses:
        - {when: payload > -15, until: payload < -18, for: 20m}
        - silent: 10m
      to: "alarm/{topic.1}"
      clear_to: "clear/{topic.1}"
    to: "history/{topic.1}"
