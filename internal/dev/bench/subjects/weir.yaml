broker: {url: "@HOST@:@PORT@"}
pipelines:
  - name: bench
    from: sensors/+/telemetry
    group_by: deviceId
    steps:
      - window: {time: 1s, select: last}
    to: sampled/{deviceId}
