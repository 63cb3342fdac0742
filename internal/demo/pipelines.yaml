pipelines:
  - name: boiler
    from: sensors/boiler
    steps:
      - window: {time: 1s, select: last}
    urgent: {crosses: payload.temperature > 80}
    to: thinned/boiler
  - name: meter
    from: sensors/meter
    steps:
      - deadband: {field: power, change: 100}
    to: thinned/meter
  - name: tank
    from: sensors/tank
    time: ts
    steps:
      - trend: {field: level, error: 2, max_wait: 4s}
    to: thinned/tank
  - name: door
    from: sensors/door
    steps:
      - debounce: {quiet: 400ms}
    to: thinned/door
