# Sits between the broker of zigbee2mqtt and Tasmota, and that of Home Assistant. Every topic keeps
# its name and its retain flag, commands come down, and only steady readings are left out.
broker: {url: "tcp://devices:1883", version: 5}
output_broker:
  url: tcp://homeassistant:1883
  keepalive: 10s # a stalled link can make a command late by twice this
  # Every Zigbee entity watches this topic, so all turn unavailable when Weir is gone.
  status: {topic: zigbee2mqtt/bridge/state, offline: '{"state":"offline"}'}
pipelines:
  - name: commands
    direction: down
    # Each topic goes one way, so every other pipeline leaves these out.
    from: &commands
      - homeassistant/status
      - zigbee2mqtt/bridge/request/#
      - zigbee2mqtt/+/set/#
      - zigbee2mqtt/+/get/#
      - zigbee2mqtt/+/+/set/# # a name such as kitchen/plug, or an endpoint such as lights/l1
      - zigbee2mqtt/+/+/get/#
      - zigbee2mqtt/+/+/+/set/# # both
      - zigbee2mqtt/+/+/+/get/#
      - cmnd/# # Tasmota's default FullTopic, %prefix%/%topic%/
      - +/cmnd/# # %topic%/%prefix%/
      - tasmota/+/cmnd/# # tasmota/%topic%/%prefix%/
    to: "{topic}"
    qos: 0 # never twice, and not kept while Weir is away
    expire: 10s

  # A press carries no time, so a late one would run its automation late.
  - name: presses
    from: [zigbee2mqtt/+/action, zigbee2mqtt/+/+/action, stat/+/RESULT, +/stat/RESULT, tasmota/+/stat/RESULT]
    except: *commands
    to: "{topic}"
    expire: 10s

  - name: bridge
    from: [zigbee2mqtt/bridge/#, zigbee2mqtt/+/availability]
    except: *commands
    fallback: true
    to: "{topic}"
    retain: keep

  - name: zigbee
    from: [zigbee2mqtt/+, zigbee2mqtt/+/+]
    except: *commands
    fallback: true
    urgent:
      when: (payload.action ?? "") != ""
    steps:
      - deadband:
          heartbeat: 15m
          # The states that follow a birth message or a /get are wanted, changed or not.
          reset_on: [homeassistant/status, zigbee2mqtt/+/get/#, zigbee2mqtt/+/+/get/#, zigbee2mqtt/+/+/+/get/#]
          ignore: [linkquality, last_seen, elapsed]
          change: {
            power: 10%, current: 0.2, voltage: 3%, energy: 0.1,
            temperature: 0.3, local_temperature: 0.3, humidity: 2, pressure: 1, illuminance: 10%, battery: 5}
    to: "{topic}"
    retain: keep

  - name: tasmota
    from: [tele/+/SENSOR, +/tele/SENSOR, tasmota/+/tele/SENSOR]
    except: *commands
    fallback: true
    # Tags and gestures come here too, and may repeat. They have neither field.
    urgent:
      when: payload.ENERGY == nil && payload.TempUnit == nil
    steps:
      - deadband:
          heartbeat: 15m
          reset_on: homeassistant/status
          ignore: [Time, ENERGY.Period, ENERGY.Today, ENERGY.ApparentPower, ENERGY.ReactivePower, ENERGY.Factor]
          change: {
            ENERGY.Power: 10%, ENERGY.Current: 0.2, ENERGY.Voltage: 5, ENERGY.Frequency: 0.2, ENERGY.Total: 0.1,
            DS18B20.Temperature: 0.3, AM2301.Temperature: 0.3, AM2301.Humidity: 2, AM2301.DewPoint: 1}
    to: "{topic}"
    retain: keep

  # Discovery, Tasmota's LWT and STATE, and all else.
  - {name: rest, from: "#", except: *commands, fallback: true, to: "{topic}", retain: keep}
