# zigbee2mqtt repeats a device's whole state at each report. This keeps every press and every
# change of state, and a measurement only once it has moved. What is not listed counts as a state.
pipelines:
  - name: availability
    from: [zigbee2mqtt/bridge/state, zigbee2mqtt/+/availability]
    retained: process
    retain: true
    to: "calm/{topic.1:}"

  - {name: bridge, from: zigbee2mqtt/bridge/#, except: zigbee2mqtt/bridge/request/#, fallback: true, to: "calm/{topic.1:}"}

  - name: zigbee
    from: zigbee2mqtt/#
    fallback: true
    # Commands are not reports. The longer filters are for names such as kitchen/plug.
    except: [zigbee2mqtt/bridge/request/#, zigbee2mqtt/+/set/#, zigbee2mqtt/+/+/set/#, zigbee2mqtt/+/get/#, zigbee2mqtt/+/+/get/#]
    urgent:
      when: topic endsWith "/action" || (payload.action ?? "") != "" || (payload.click ?? "") != ""
    steps:
      - deadband:
          heartbeat: 15m
          ignore: [linkquality, last_seen, elapsed, update.progress, update.remaining, power_factor, power_apparent, power_reactive]
          # voltage is in volts on mains, and in millivolts on a battery.
          change: {
            power: 10%, current: 0.2, voltage: 3%, energy: 1, produced_energy: 1, ac_frequency: 0.2,
            power_l1: 10%, current_l1: 0.2, voltage_l1: 3%, energy_l1: 1,
            power_l2: 10%, current_l2: 0.2, voltage_l2: 3%, energy_l2: 1,
            power_l3: 10%, current_l3: 0.2, voltage_l3: 3%, energy_l3: 1,
            temperature: 0.3, local_temperature: 0.3, device_temperature: 3, humidity: 2, pressure: 1,
            illuminance: 10%, illuminance_lux: 10%, co2: 50, battery: 5}
    to: "calm/{topic.1:}"
