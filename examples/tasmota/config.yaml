# Tasmota mixes plain text (Online, ON) with JSON. One deadband takes both: a meter's power
# counts from 10 W, and any other change passes.
pipelines:
  - name: tasmota
    from: [tele/+/SENSOR, tele/+/LWT, stat/+/POWER]
    steps:
      - deadband: {ignore: Time, change: {ENERGY.Power: 10, ENERGY.Voltage: 5}, heartbeat: 5m}
    retained: process
    retain: true
    to: "calm/{topic}"
