# A LoRaWAN device that misses its acknowledgement sends the frame again, with the same
# counter. For The Things Stack, use end_device_ids.dev_eui and uplink_message.f_cnt.
pipelines:
  - name: uplinks
    from: application/+/device/+/event/up
    group_by: deviceInfo.devEui
    steps:
      - deadband: {field: fCnt, heartbeat: 1h}
    on_error: pass # a counter of 0 may be left out of the JSON
    to: "lora/{deviceInfo.devEui}"
