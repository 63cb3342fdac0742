# A logger wakes every two hours and uploads the readings that it took each minute. Going by
# their own time, this sends on only those that a chart needs to be right within 0.25 °C.
output_broker:
  url: mqtts://cloud.example.com
  username: cellar # set the password in WEIR_OUTPUT_BROKER_PASSWORD
  keepalive: 4m
pipelines:
  - name: logger
    from: loggers/+/readings
    time: ts
    urgent: {crosses: {when: payload.celsius > 8, until: payload.celsius < 7.5}, to: "alarms/{topic}"}
    steps:
      - trend: {field: celsius, error: 0.25, max_wait: 1h}
    to: "{topic}"
