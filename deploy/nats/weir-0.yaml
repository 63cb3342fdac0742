broker:
  url: tcp://nats-0:1883
  client_id: weir-0
pipelines:
  - name: temperature
    from: part/0/sensors/+/telemetry
    group_by: topic.3
    steps:
      - window: {time: 1s, select: last}
    to: "sampled/{topic.2:}"
