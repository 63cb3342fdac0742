# Sends each machine's lowest, highest and last reading of every quarter of an hour over a
# paid link. While the link is down, output waits on disk. An alarm and its all-clear also
# go to alarms/, ahead of that backlog.
output_broker:
  url: mqtts://cloud.example.com
  username: plant-7 # set the password in WEIR_OUTPUT_BROKER_PASSWORD
  keepalive: 4m # each ping is paid for; a carrier may drop a link that idles much longer
  max_rate: 10/second
timezone: UTC
pipelines:
  - name: uplink
    from: plant/+/temperature
    urgent: {crosses: payload.celsius > 95, to: "alarms/{topic}"}
    steps:
      - window: {cron: "0 0/15 * * * ?", select: [min, max, last], field: celsius}
    to: "{topic}"
