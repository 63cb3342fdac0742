# A LoRaWAN device that misses its acknowledgement sends the frame again, with the same counter.
# ChirpStack already rejects that, unless the device's frame-counter validation is off
# (skip_fcnt_check). Only then is there anything to thin.
#
# For The Things Stack, compare uplink_message.f_cnt and uplink_message.frm_payload, and add an
# output_broker: its own broker acknowledges and drops all that is no downlink.
pipelines:
  - name: uplinks
    from: application/+/device/+/event/up
    # A device that restarts for each press counts 0 every time. ChirpStack may leave out a 0.
    urgent: {when: "(payload.fCnt ?? 0) == 0"}
    steps:
      # Counters start again too, so a copy must also have the same port and data.
      - deadband: {ignore: [deduplicationId, time, adr, dr, rxInfo, txInfo, relayRxInfo, object], heartbeat: 10m}
    to: "lora/{topic.3}"

  # Joins, acknowledgements, battery status and logs.
  - {name: rest, from: application/+/device/+/event/+, fallback: true, to: "lora/{topic.3}/{topic.5}"}
