# Passes a measurement once it has moved, and any other change at once. Take energy from
# Total: Period is an increment, and is lost with each report that is discarded.
pipelines:
  - name: sensors
    from: tele/+/SENSOR
    # Tags, gestures and Zigbee presses come here too, and may repeat. They have neither field.
    urgent:
      when: payload.ENERGY == nil && payload.TempUnit == nil
      crosses: payload.ENERGY.Power == 0 # a small load starts or stops
    steps:
      - deadband: &moved
          heartbeat: 10m
          ignore: [Time, ENERGY.Period, ENERGY.Today, ENERGY.TodaySumImport, ENERGY.TodaySumExport,
                   ENERGY.ApparentPower, ENERGY.ReactivePower, ENERGY.Factor]
          # A tolerance also covers an array of channels. Add your sensors by their whole paths.
          change: &tolerances {
            ENERGY.Power: 10, ENERGY.Current: 0.1, ENERGY.Voltage: 5, ENERGY.Frequency: 0.2,
            ENERGY.Total: 1, ENERGY.TotalTariff: 1, ENERGY.ImportActive: 1, ENERGY.ExportActive: 1, ENERGY.ExportTariff: 1,
            ESP32.Temperature: 3, ANALOG.Temperature: 1, ANALOG.Temperature1: 1,
            DS18B20.Temperature: 0.3, DS18B20-1.Temperature: 0.3, DS18B20-2.Temperature: 0.3,
            AM2301.Temperature: 0.3, AM2301.Humidity: 2, AM2301.DewPoint: 1,
            SI7021.Temperature: 0.3, SI7021.Humidity: 2, SI7021.DewPoint: 1,
            BME280.Temperature: 0.3, BME280.Humidity: 2, BME280.DewPoint: 1, BME280.Pressure: 1, BME280.SeaPressure: 1}
      # A heater wanders by more than 10 W, so a change must also be 5%.
      - deadband: {<<: *moved, change: {<<: *tolerances, ENERGY.Power: 5%, ENERGY.Current: 5%}}
    to: "calm/{topic}"

  - name: health
    from: tele/+/STATE
    steps:
      - deadband: {ignore: [Time, Uptime, UptimeSec, Vcc, Heap, LoadAvg, Berry, Wifi.RSSI, Wifi.Signal], heartbeat: 15m}
    to: "calm/{topic}"

  - name: switches
    from: [tele/+/LWT, stat/+/POWER]
    steps:
      - deadband: {heartbeat: 15m}
    retained: process
    retain: true
    to: "calm/{topic}"

  # Presses, further relays, margins, restarts and all else.
  - {name: rest, from: [tele/#, stat/#], fallback: true, to: "calm/{topic}"}
