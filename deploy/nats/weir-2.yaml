broker:
  url: tcp://nats-2:1883
  client_id: weir-2
pipelines:
  - name: temperature
    from: part/2/sensors/+/telemetry
    group_by: topic.3
    steps:
      - window: {time: 1s, select: last}
    to: "sampled/{topic.2:}"
