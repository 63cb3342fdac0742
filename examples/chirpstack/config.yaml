# A LoRaWAN device that misses its acknowledgement sends the frame again, with the same
# counter. A frame without one (ChirpStack leaves out a 0) always passes.
#
# For The Things Stack, use end_device_ids.dev_eui and uplink_message.f_cnt, and add an
# output_broker: its own broker acknowledges and drops all that is no downlink.
pipelines:
  - name: uplinks
    from: application/+/device/+/event/up
    group_by: deviceInfo.devEui
    steps:
      - deadband: {field: fCnt, heartbeat: 1h}
    to: "lora/{deviceInfo.devEui}"
