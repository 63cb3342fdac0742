# zigbee2mqtt repeats a device's whole state at each report. This keeps every press and every
# change of state, and a measurement only once it has moved. A new kind of device needs no
# edit: what is not listed here counts as a state.
pipelines:
  - name: zigbee
    from: zigbee2mqtt/#
    # Commands are not reports. The longer filters are for names such as kitchen/plug.
    except: [zigbee2mqtt/bridge/#, zigbee2mqtt/+/set/#, zigbee2mqtt/+/+/set/#, zigbee2mqtt/+/get/#, zigbee2mqtt/+/+/get/#]
    urgent:
      when: topic endsWith "/action" || (payload.action ?? "") != ""
    steps:
      - deadband: {ignore: [linkquality, last_seen], change: {power: 10%, temperature: 0.3, humidity: 2}, heartbeat: 15m}
    to: "calm/{topic.1:}"
