# A 433 MHz sensor sends each reading several times, and more than one receiver may hear it.
pipelines:
  - name: radio
    from: rtl_433/+/events
    group_by: [model, id, {field: channel, optional: true}]
    steps:
      # The same content counts once in three seconds. A different reading passes at once.
      - deadband: {ignore: [time, rssi, snr, noise, freq], heartbeat: 3s}
    to: "radio/{model}/{id}"
    errors_to: radio/unidentified
