# Keeps the fixes that a map needs to place each vehicle within 25 m at any time. What has
# no position, such as a last will, passes as it is.
pipelines:
  - name: fleet
    from: owntracks/+/+
    time: tst
    steps:
      - track: {lat: lat, lon: lon, metres: 25, max_wait: 5m}
    to: "fleet/{topic.1:}"
