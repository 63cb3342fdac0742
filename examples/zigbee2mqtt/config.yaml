# zigbee2mqtt repeats a device's whole state at each report. This keeps real changes,
# at most one a device in 30 seconds, and never holds up a door or a button.
pipelines:
  - name: zigbee
    from: zigbee2mqtt/#
    except:
      - zigbee2mqtt/bridge/#
      - zigbee2mqtt/+/set/# # also matches zigbee2mqtt/+/set
      - zigbee2mqtt/+/+/set/# # for names such as kitchen/plug
      - zigbee2mqtt/+/get/#
      - zigbee2mqtt/+/availability
    group_by: topic # the payload names no device
    urgent:
      changed: [contact, occupancy, state]
      when: (payload.action ?? "") != ""
    steps:
      - deadband: {ignore: [linkquality, last_seen], heartbeat: 15m}
      - throttle: {interval: 30s, mode: both}
    to: "calm/{topic.1:}"
