# Tasmota mixes plain text (Online, ON) with JSON, so each kind of topic has its own pipeline.
pipelines:
  - name: power
    from: tele/+/SENSOR
    group_by: topic.1
    steps:
      - deadband: {field: ENERGY.Power, change: 10, heartbeat: 5m}
    on_error: pass # a device without a power meter is passed on unthinned
    to: "calm/{topic}"

  - name: switches
    from: [tele/+/LWT, stat/+/POWER]
    group_by: topic
    steps:
      - deadband: {} # reads no field, so any text will do
    retained: process
    retain: true
    to: "calm/{topic}"
