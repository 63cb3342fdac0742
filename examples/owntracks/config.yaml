# Keeps the fixes that a map needs to place each vehicle within 25 m at any time. What has
# no position, such as a last will, passes as it is.
pipelines:
  - name: fleet
    from: owntracks/+/+
    time: tst
    urgent:
      # t is what set off a fix. Only timers, pings, corners and mileage are routine.
      when: (payload.t ?? "t") not in ["t", "T", "p", "o", "M"] || payload.poi != nil
      crosses: len(payload.inregions ?? []) > 0
      changed: [inregions, bs] # bs says whether it is plugged in
    steps:
      - track: {lat: lat, lon: lon, metres: 25, max_wait: 5m}
    to: "fleet/{topic.1:}"

  # Entering and leaving, waypoints, cards and all else but commands.
  - {name: rest, from: owntracks/#, except: owntracks/+/+/cmd, fallback: true, to: "fleet/{topic.1:}"}
