# yaml-language-server: $schema=config/schema.json
# Copy this to config.yaml. docs/configuration.md has every key, and docs/steps.md every step.

broker:
  url: tcp://localhost:1883 # or mqtts://, ws://, wss://
  # username: weir
  # password_file: weir.password # or set WEIR_BROKER_PASSWORD

# state:
#   dir: weir-state # open windows and unsent output, beside this file
# http:
#   listen: 127.0.0.1:9347 # status page and metrics

pipelines:
  # The last reading of each device in each second. An alarm and its all-clear pass at once.
  - name: temperature
    from: sensors/+/telemetry
    group_by: deviceId
    urgent: {crosses: payload.temperature > 80}
    steps:
      - window: {time: 1s, select: last}
    to: sampled/{topic}

  # The first of every ten messages on each topic, or of fewer after a minute.
  - name: vibration
    from: sensors/+/vibration
    steps:
      - window: {length: 10, timeout: 1m, select: first}
    to: sampled/{topic}

  # Each meter's lowest, highest and last reading, on the minute.
  - name: power
    from: sensors/+/power
    group_by: topic.1
    steps:
      - window: {cron: "0 * * ? * *", select: [min, max, last], field: watts}
    to: sampled/{topic}
