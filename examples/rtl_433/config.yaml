# A 433 MHz sensor sends each reading several times, and more than one receiver may hear it.
# Not every device has an id or a channel.
pipelines:
  - name: radio
    from: rtl_433/+/events/#
    group_by:
      - {field: model, optional: true}
      - {field: subtype, optional: true}
      - {field: channel, optional: true}
      - {field: id, optional: true}
    steps:
      # The same content counts once in two seconds. A different reading passes at once.
      - deadband: {ignore: [time, sequence_num, rssi, snr, noise, freq, freq1, freq2], heartbeat: 2s}
    to: "radio/{model ?? unknown}/{id ?? none}/{channel ?? none}"

  - {name: rest, from: rtl_433/#, fallback: true, to: "radio/receivers/{topic.1:}"}
