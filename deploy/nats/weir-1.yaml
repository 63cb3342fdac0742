broker:
  url: tcp://nats-1:1883
  client_id: weir-1
pipelines:
  - name: temperature
    from: part/1/sensors/+/telemetry
    group_by: topic.3
    steps:
      - window: {time: 1s, select: last}
    to: "sampled/{topic.2:}"
