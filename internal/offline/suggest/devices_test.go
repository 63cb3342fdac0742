package suggest_test

import (
	"fmt"
	"math"
	"time"
)

func plugs(tr *traffic) {
	for i, watts := range []float64{8, 40, 120, 800, 2000} {
		state, energy := tr.selector("ON", "OFF"), 0.0
		for n, at := range tr.every(10 * time.Second) {
			s, power := state(), 0.0
			if s == "ON" {
				power = watts * (1 + tr.NormFloat64()/50)
			}
			energy += power / 360e3
			m := tr.reading(at, fmt.Sprintf("plugs/p%d/telemetry", i), `{"ts":%d,"n":%d,"state":%q,"power":%.1f,"energy":%.3f,"rssi":%d}`,
				at.Unix(), n, s, power, energy, -50-tr.IntN(30))
			tr.state(m, "", s)
		}
	}
}

// machines share a topic, under a key that has no telling name, beside a state that differs between them.
func machines(tr *traffic) {
	for i, name := range []string{"lathe", "mill", "press"} {
		recipe, door, temp := tr.selector("A"+name, "B"), tr.selector("0", "1"), tr.sensor(40+20*float64(i), 0.2)
		for _, at := range tr.every(10 * time.Second) {
			r, d, reading := recipe(), door(), fmt.Sprintf("%.2f", temp())
			if tr.IntN(200) == 0 {
				reading = `"unavailable"`
			}
			m := tr.reading(at, "factory/telemetry", `{"m":%q,"at":%q,"recipe":%q,"door":%s,"temp":%s}`, name, at.Format(time.RFC3339), r, d, reading)
			tr.state(m, name, r+d)
		}
	}
	tr.event(tr.reading(start, "factory/telemetry", "offline"))
}

// bays report in no order, under a number that has no telling name, with readings that are alike.
func bays(tr *traffic) {
	states := []func() string{tr.selector("running", "idle"), tr.selector("idle", "running"), tr.selector("running", "idle")}
	for _, at := range tr.every(2 * time.Second) {
		bay := tr.IntN(len(states))
		s := states[bay]()
		tr.state(tr.reading(at, "works", `{"b":%d,"status":%q,"temp":%.2f}`, bay+1, s, 50+tr.NormFloat64()), fmt.Sprint(bay), s)
	}
}

func bareValues(tr *traffic) {
	for _, room := range []string{"hall", "bath", "loft"} {
		temperature, co2, motion := tr.sensor(21, 0.1), tr.sensor(600, 10), tr.selector("0", "1")
		for _, at := range tr.every(15 * time.Second) {
			tr.reading(at, "home/"+room+"/temperature", "%.1f ℃", temperature())
			tr.reading(at, "home/"+room+"/co2", "%.0f", co2())
			s := motion()
			tr.state(tr.reading(at, "home/"+room+"/motion", "%s", s), "", s)
		}
	}
}

func buttons(tr *traffic) {
	for _, at := range tr.every(10 * time.Minute) {
		tr.event(tr.reading(at, "home/hall/button", "1"))
		tr.event(tr.reading(at, "desk/left", "pressed"))
	}
	for _, at := range tr.nowAndThen(8) {
		tr.event(tr.reading(at, "home/porch/pir", "ON"))
		tr.event(tr.reading(at, "gate/reader", `{"ts":%d,"badge":1234}`, at.Unix()))
	}
}

func zigbee(tr *traffic) {
	temperature, contact := tr.sensor(21, 0.05), tr.selector("true", "false")
	for _, at := range tr.every(10 * time.Second) {
		aside, c := fmt.Sprintf(`"linkquality":%d,"last_seen":%q`, tr.IntN(200), at.Format(time.RFC3339)), contact()
		tr.reading(at, "zigbee2mqtt/Küche", `{"temperature":%.2f,%s}`, temperature(), aside)
		tr.state(tr.reading(at, "zigbee2mqtt/door", `{"contact":%s,%s}`, c, aside), "", c)
	}
	for _, at := range tr.nowAndThen(10) {
		tr.event(tr.reading(at, "zigbee2mqtt/hall_button", `{"action":"single","linkquality":90}`))
	}
}

func radio(tr *traffic) {
	for id := range 3 {
		temperature := tr.sensor(float64(10*id), 0.1)
		for _, at := range tr.every(15 * time.Second) {
			tr.reading(at, "rtl_433/events", `{"time":%q,"model":"Nexus-TH","id":%d,"channel":1,"button":0,"temperature_C":%.1f,"snr":%.2f,"noise":%.2f}`,
				at.Format(time.DateTime), id, temperature(), 15+tr.NormFloat64(), -23+tr.NormFloat64())
		}
	}
	for _, at := range tr.nowAndThen(8) {
		tr.event(tr.reading(at, "rtl_433/events", `{"time":%q,"model":"Generic-Remote","id":9,"tristate":"ZZ01"}`, at.Format(time.DateTime)))
	}
}

// deltas carry some of their fields each, and name a fault only while it lasts.
func deltas(tr *traffic) {
	power, current := tr.sensor(60, 1), tr.sensor(3, 0.01)
	for n, at := range tr.every(5 * time.Second) {
		field, fault := fmt.Sprintf(`"apower":%.1f`, power()), ""
		if tr.IntN(3) == 0 {
			field = fmt.Sprintf(`"current":%.3f`, current())
		}
		if n%100 > 90 {
			fault = `,"error":"overheat"`
		}
		tr.state(tr.reading(at, "shelly-a1/events/rpc", `{"params":{"ts":%d,"switch:0":{%s%s}}}`, at.Unix(), field, fault), "", fault)
	}
}

// slots use one field for a switch and for amounts.
func slots(tr *traffic) {
	level, valve := tr.sensor(500, 5), tr.selector("0", "1")
	for _, at := range tr.every(10 * time.Second) {
		v := valve()
		tr.reading(at, "plc", `{"sensor":"level","value":%.1f}`, level())
		tr.state(tr.reading(at, "plc", `{"sensor":"valve","value":%s}`, v), "", v)
	}
}

func phone(tr *traffic) {
	lat, lon, heading, connection := 52.5, 13.4, 0.0, tr.selector("w", "m")
	for _, at := range tr.every(5 * time.Second) {
		heading += tr.NormFloat64() / 20
		lat, lon = lat+math.Cos(heading)*3e-4, lon+math.Sin(heading)*5e-4
		c := connection()
		tr.state(tr.reading(at, "owntracks/ann/phone", `{"lat":%.6f,"lon":%.6f,"acc":%d,"conn":%q,"tst":%d}`, lat, lon, 4+tr.IntN(9), c, at.Unix()), "", c)
	}
}

func oneSeries(tr *traffic) {
	value := tr.sensor(70, 0.5)
	for _, at := range tr.every(2 * time.Second) {
		tr.reading(at, "series", `{"timestamp":%q,"value":%.4f}`, at.Format(time.DateTime), value())
	}
}
