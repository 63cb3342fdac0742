# Sends each machine's lowest, highest and last reading of every quarter of an hour over a
# paid link, and an alarm and its all-clear at once. While the link is down, output waits on disk.
output_broker:
  url: mqtts://cloud.example.com
  username: plant-7 # set the password in WEIR_OUTPUT_BROKER_PASSWORD
  max_rate: 10/second
timezone: UTC
pipelines:
  - name: uplink
    from: plant/+/temperature
    group_by: topic.1
    urgent: {crosses: payload.celsius > 95}
    steps:
      - window: {cron: "0 0/15 * * * ?", select: [min, max, last], field: celsius}
    to: "{topic}"
