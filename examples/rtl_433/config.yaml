# A 433 MHz sensor sends each reading several times, some with a running sequence_num,
# and more than one receiver may hear it.
pipelines:
  - name: radio
    from: rtl_433/+/events
    group_by: [model, id, {field: channel, optional: true}]
    steps:
      # The same content counts once in three seconds. A different reading passes at once.
      - deadband: {ignore: [time, sequence_num, rssi, snr, noise, freq, freq1, freq2], heartbeat: 3s}
    to: "radio/{model}/{id}"
    errors_to: radio/unidentified
