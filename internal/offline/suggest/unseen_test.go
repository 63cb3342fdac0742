package suggest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/offline/suggest"
)

// afterwards replays the capture and then more, and expects each line of that to survive, unless it starts with "-".
// A line is a topic, a space and a payload.
func (tr *traffic) afterwards(t *testing.T, o outcome, lines ...string) {
	t.Helper()
	later := &traffic{records: slices.Clone(tr.records), needed: newTraffic().needed}
	for i, line := range lines {
		topic, payload, _ := strings.Cut(strings.TrimPrefix(line, "-"), " ")
		at := start.Add(length + time.Duration(i)*time.Second)
		if m := later.reading(at, topic, "%s", strings.ReplaceAll(payload, "NOW", fmt.Sprint(at.Unix()))); line[0] != '-' {
			later.event(m)
		}
	}
	later.replay(t, o.cfg)
}

func TestWhatTheCaptureDidNotShowPassesUnderEveryOption(t *testing.T) {
	tr := newTraffic(plugs, machines, bareValues, buttons, zigbee, radio, deltas, slots, phone, unnamedRooms)
	const delta = `shelly-a1/events/rpc {"params":{"ts":NOW,"switch:0":{"apower":60%s}}}`
	const plug = `plugs/p1/telemetry {"ts":NOW,"n":1,"state":"ON","power":40,"energy":1,"rssi":-60%s}`
	const fix = `owntracks/ann/phone {"lat":52.5,"lon":13.4,"acc":5,"conn":"w","tst":NOW%s}`
	var lines []string
	for _, form := range []string{delta, plug, fix} {
		calm, dry, leak := fmt.Sprintf(form, ""), fmt.Sprintf(form, `,"water_leak":false`), fmt.Sprintf(form, `,"water_leak":true`)
		lines = append(lines, "-"+calm, "-"+calm, leak, calm, leak, dry, "-"+dry, leak, "-"+calm)
	}
	for _, unknown := range []string{
		`cellar/leak true`, `plugs/p1/availability offline`, `plugs/p1/telemetry offline`, `home/hall/doorbell 1`, `rooms/doorbell 1`,
		`factory/telemetry {"event":"emergency_stop"}`, `factory/telemetry {"m":"mill","stop":true}`, `factory/telemetry {"temp":40,"stop":true}`,
		`zigbee2mqtt/new_remote {"click":"left"}`, `zigbee2mqtt/door {"contact":true,"action":"tamper"}`, `wallbox/1/get/power 7`,
		`factory/telemetry {"m":"mill","temp":60,"event":"jam"}`, `rtl_433/events {"model":"Doorbell","id":77,"battery_ok":1}`,
	} {
		lines = append(lines, unknown, unknown, unknown)
	}
	for _, options := range []suggest.Options{{}, {Lines: true}, {Target: suggest.Target{Share: 0.05}}} {
		tr.afterwards(t, tr.suggest(t, options), lines...)
	}
}

// unnamedRooms have topics that do not say what they measure.
func unnamedRooms(tr *traffic) {
	for _, room := range []string{"hall", "bath", "loft"} {
		value := tr.sensor(50, 1)
		for _, at := range tr.every(10 * time.Second) {
			tr.reading(at, "rooms/"+room, "%.1f", value())
		}
	}
}

// washer has a drum that pauses, and noise that dwarfs its idle power.
func washer(tr *traffic) {
	for n, at := range tr.every(3 * time.Second) {
		watts := max(10, 50+12*tr.NormFloat64())
		switch {
		case n%150 == 0:
			watts = 2500
		case n%7 == 0:
			watts = 4.6 + tr.Float64()/2
		}
		tr.reading(at, "laundry", `{"ts":%d,"power":%.2f}`, at.Unix(), watts)
	}
}

func TestAStopPassesEvenIfTheCaptureShowedNone(t *testing.T) {
	tr := newTraffic(washer)
	const reading = `laundry {"ts":NOW,"power":%v}`
	var lines []string
	for _, idle := range []float64{0, 0.3, 2} {
		for range 5 {
			lines = append(lines, "-"+fmt.Sprintf(reading, 20), "-"+fmt.Sprintf(reading, 4.8))
		}
		lines = append(lines, fmt.Sprintf(reading, idle), "-"+fmt.Sprintf(reading, idle), fmt.Sprintf(reading, 15))
	}
	for _, options := range []suggest.Options{{}, {Lines: true}, {Target: suggest.Target{Share: 0.03}}} {
		o := tr.suggest(t, options)
		if tr.afterwards(t, o, lines...); o.share > 0.2 {
			t.Errorf("%+v keeps %.3f", options, o.share)
		}
	}
}

func TestEachSettingThatAPersonChosePasses(t *testing.T) {
	for name, c := range map[string]struct {
		topic, format string
		// hold is for how many reports a setting lasts. With 1, the device reports only its changes.
		hold int
	}{
		"by its name":            {"lamp", `{"brightness":%d,"state":"ON"}`, 1},
		"by its topic":           {"hall/dimmer/level", `%d`, 1},
		"by a nested name":       {"hall/blind", `{"target":{"a":%d.5}}`, 1},
		"by how it comes":        {"knob", `{"x":%d}`, 1},
		"by how it stays":        {"hall/x", `{"x":%d.5}`, 4},
		"a bare one that stays":  {"rooms/stage", `%d`, 4},
		"with a sensor's name":   {"rooms/trv/temperature", `%d`, 12},
		"among devices of a key": {"plc", `{"sensor":"dial","value":%d}`, 4},
	} {
		t.Run(name, func(t *testing.T) {
			newTraffic(unnamedRooms, slots, func(tr *traffic) {
				times, level := tr.nowAndThen(300), 0
				if c.hold > 1 {
					times = tr.every(10 * time.Second)
				}
				for n, at := range times {
					if n%c.hold == 0 {
						level = pick(tr, 3, 60, 255, 2+tr.IntN(250))
					}
					tr.state(tr.reading(at, c.topic, c.format, level), "dial", fmt.Sprint(level))
				}
			}).suggest(t, suggest.Options{})
		})
	}
}

func TestAmountsPerIntervalAreLeftAloneAndTotalsAreNot(t *testing.T) {
	tr := newTraffic(func(tr *traffic) {
		total, temperature := 0.0, tr.sensor(10, 0.1)
		for _, at := range tr.every(10 * time.Second) {
			wh := 7 + float64(tr.IntN(4))/10
			total += wh
			tr.event(tr.reading(at, "export", `{"Active energy Wh (A)":%.1f}`, wh))
			tr.event(tr.reading(at, "water/pulses", "%d", tr.IntN(3)))
			tr.event(tr.reading(at, "steady", `{"energy_delta":5}`))
			tr.event(tr.reading(at, "line", `{"parts":12,"temperature":20}`))
			tr.reading(at, "water/noise", "%d", 50+tr.IntN(3))
			tr.reading(at, "meter", `{"energy":%.1f}`, total)
			tr.reading(at, "weather", `{"temperature":%.1f,"rain":0}`, temperature())
		}
		for _, at := range tr.nowAndThen(30) {
			tr.event(tr.reading(at, "bucket", `{"rain_mm":0.2}`))
		}
	})
	o := tr.suggest(t, suggest.Options{})
	expectAll(t, strings.Join(strings.Fields(strings.ReplaceAll(o.Configuration, "#", "")), " "), "since their sum needs every one: Active energy Wh (A) on export")
	for _, p := range o.summary.Pipelines[:len(o.summary.Pipelines)-1] {
		if p.Out() > p.Received/10 {
			t.Errorf("%s keeps %d of %d", p.Spec.Name, p.Out(), p.Received)
		}
	}
	const shower = `weather {"temperature":10,"rain":0.2}`
	if tr.afterwards(t, o, shower, shower, shower); len(o.cfg.Pipelines) != 4 {
		t.Errorf("there are %d pipelines, want one each for the meter, the noise, the weather and the rest", len(o.cfg.Pipelines))
	}
}

func TestWhatOnlyLooksLikeNoiseOrAClockPasses(t *testing.T) {
	newTraffic(func(tr *traffic) {
		temperature, wakeUp, signal := tr.sensor(20, 0.1), tr.selector("06:30", "07:15"), tr.selector("0", "1")
		for _, at := range tr.every(10 * time.Second) {
			w, s, faults := wakeUp(), signal(), tr.IntN(40)
			tr.state(tr.reading(at, "heater", `{"temperature":%.2f,"time":%q,"rssi_alarm":%s}`, temperature(), w, s), "", w+s)
			tr.state(tr.reading(at, "plc", `{"pressure":%.2f,"fault_bits":%d}`, temperature(), faults), "", fmt.Sprint(faults))
			tr.event(tr.reading(at, "plant/m1/alarms/overheat", `{"celsius":%.2f}`, temperature()))
			tr.reading(at, "tags", `{"name":"temperature","value":%.2f}`, temperature())
			tr.event(tr.reading(at, "tags", `{"name":"energy_delta","value":%.1f}`, 5+tr.Float64()))
		}
	}).suggest(t, suggest.Options{})
}

func TestAFreezerDoesNotGetAnOvensTolerance(t *testing.T) {
	tr := newTraffic(func(tr *traffic) {
		for _, at := range tr.every(10 * time.Second) {
			for i, device := range []string{"freezer", "oven", "kiln"} {
				noise := 0.05 + float64(i)
				tr.reading(at, "bare/"+device+"/temperature", "%.2f", -18+noise*tr.NormFloat64())
				tr.reading(at, "json/"+device, `{"temperature":%.2f}`, -18+noise*tr.NormFloat64())
			}
		}
	})
	tr.afterwards(t, tr.suggest(t, suggest.Options{}), "bare/freezer/temperature -15", `json/freezer {"temperature":-15}`)
}
