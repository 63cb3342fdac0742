# Sends each machine's readings over a paid link, and stays within its plan. While they are calm, every change of
# half a degree goes up. When the plan would not last, that widens, to 5 degrees at most. While the link is down,
# output waits on disk. An alarm and its all-clear also go to alarms/, ahead of that backlog.
output_broker:
  url: mqtts://cloud.example.com
  username: plant-7 # set the password in WEIR_OUTPUT_BROKER_PASSWORD
  budget: 50MB/month
  budget_starts: "2026-01-17" # any day on which the carrier's month has started
timezone: UTC
pipelines:
  - name: uplink
    from: plant/+/temperature
    urgent: {crosses: payload.celsius > 95, to: "alarms/{topic}"}
    steps:
      - deadband: {field: celsius, change: 0.5, heartbeat: 1h}
    to: "{topic}"
