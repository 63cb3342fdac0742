package suggest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"weir/internal/offline/replay"
	"weir/internal/offline/suggest"
)

func TestEachKindOfDeviceIsThinnedToAboutATenth(t *testing.T) {
	for name, c := range map[string]struct {
		devices   func(*traffic)
		pipelines int
		phrases   []string
	}{
		"plugs":       {plugs, 1, []string{"from: plugs/+/telemetry", "time: ts", `ignore: [ts, "n", rssi]`, "{energy: ", "%}"}},
		"machines":    {machines, 1, []string{"group_by: [topic, {field: m, optional: true}]", "time: at"}},
		"bays":        {bays, 1, []string{"group_by: [topic, {field: b, optional: true}]"}},
		"bare values": {bareValues, 3, []string{"from: home/+/temperature", "from: home/+/co2", "from: home/+/motion"}},
		"zigbee":      {zigbee, 1, []string{"from: zigbee2mqtt/+", "ignore: [linkquality, last_seen]"}},
		"radio":       {radio, 1, []string{"{field: id, optional: true}", "ignore: [time, snr, noise]"}},
		"deltas":      {deltas, 1, []string{"These come in turn"}},
		"slots":       {slots, 1, []string{"{field: sensor, optional: true}"}},
		"phone":       {phone, 1, []string{"time: tst"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newTraffic(c.devices).suggest(t, suggest.Options{})
			if o.share < 0.02 || o.share > 0.2 || len(o.cfg.Pipelines) != c.pipelines+1 {
				t.Errorf("%d pipelines keep %.3f", len(o.cfg.Pipelines), o.share)
			}
			expectAll(t, o.Configuration, c.phrases...)
		})
	}
}

func TestMixedTrafficKeepsStatesAndPressesUnderEveryOption(t *testing.T) {
	tr := newTraffic(plugs, machines, bareValues, buttons, zigbee, radio, deltas, slots, phone)
	for _, options := range []suggest.Options{{}, {Lines: true}, {Target: suggest.Target{Share: 0.05}}} {
		if o := tr.suggest(t, options); o.share > 0.1 || len(o.cfg.Pipelines) > 11 || !strings.HasPrefix(strings.Split(o.Overview, "\n")[1], "plugs/+/telemetry ") {
			t.Errorf("%+v keeps %.3f in %d pipelines, or the noisiest family is not first", options, o.share, len(o.cfg.Pipelines))
		}
	}
}

func TestWhatCountsOrDatesTheMessagesIsIgnored(t *testing.T) {
	for field, value := range map[string]func(n int, day time.Time) string{
		"id":       func(n int, _ time.Time) string { return fmt.Sprint(n) },
		"entry_id": func(n int, _ time.Time) string { return fmt.Sprint(n + n/5) },
		"trace_no": func(n int, _ time.Time) string { return fmt.Sprint(n) },
		"Date":     func(_ int, day time.Time) string { return day.Format(`"2006-01-02"`) },
		"Datum":    func(_ int, day time.Time) string { return day.Format(`"02.01.2006"`) },
		"Day":      func(_ int, day time.Time) string { return day.Format(`"1/2/2006"`) },
	} {
		o := newTraffic(func(tr *traffic) {
			for _, device := range []string{"a", "b", "c", "d"} {
				temperature := tr.sensor(20, 0.1)
				for n, at := range tr.every(10 * time.Second) {
					tr.reading(at, "up", `{"device":%q,%q:%s,"t":%.2f}`, device, field, value(n, start.AddDate(0, 0, n)), temperature())
				}
			}
		}).suggest(t, suggest.Options{})
		if expectAll(t, o.Configuration, "{field: device,", "ignore: "+field+","); o.share > 0.1 {
			t.Errorf("with %s, %.3f is kept", field, o.share)
		}
	}
}

func TestAStateThatFlipsOftenIsNoKey(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		for _, at := range tr.every(5 * time.Second) {
			on := tr.IntN(2)
			tr.state(tr.reading(at, "pump", `{"relay":%q,"flow":%.1f}`, []string{"off", "on"}[on], 100*float64(on)+tr.Float64()), "", fmt.Sprint(on))
		}
	}).suggest(t, suggest.Options{})
	if o.share > 0.6 {
		t.Errorf("%.3f is kept, though half of the messages repeat the state", o.share)
	}
}

func TestASettingThatSeldomChangesKeepsEveryChange(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		temperature, target := tr.sensor(20, 0.1), tr.selector("20", "20.5", "90")
		for _, at := range tr.every(5 * time.Second) {
			s := target()
			tr.state(tr.reading(at, "oven", `{"t":%.2f,"temperature":%s}`, temperature(), s), "", s)
		}
	}).suggest(t, suggest.Options{})
	if o.share > 0.1 {
		t.Errorf("%.3f is kept", o.share)
	}
}

func TestAmountsShareAPipelineOnlyWhereTheirStepsAreAlike(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		for _, at := range tr.every(10 * time.Second) {
			// Here each first level is a device.
			for i, device := range []string{"hall", "bath", "loft", "kiln"} {
				tr.reading(at, device+"/sensor/temperature/state", "%.2f", 20+tr.NormFloat64()*[]float64{0.1, 0.1, 0.1, 3}[i])
			}
		}
	}).suggest(t, suggest.Options{})
	if p := o.cfg.Pipelines; len(p) != 3 || len(p[0].From) != 3 || o.share > 0.15 {
		t.Errorf("%d pipelines keep %.3f", len(p), o.share)
	}
}

func TestTheBusiestDeviceIsNamed(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		for device := range 1200 {
			interval := 20 * time.Minute
			if device == 1100 {
				interval = time.Second
			}
			for _, at := range tr.every(interval) {
				// The one that floods starts once all others have been heard.
				if device != 1100 || at.Sub(start) >= length/2 {
					tr.reading(at, "works", `{"machine":"m%d","temp":%.1f}`, device, 50+tr.Float64())
				}
			}
		}
	}).suggest(t, suggest.Options{})
	expectAll(t, o.Overview, "works m1100 (33.4%)")
	expectAll(t, o.Configuration, "The busiest device is works m1100 (33.4%).")
}

func TestOnlyCommandsAndSystemTopicsAndEarlierOutputStayOut(t *testing.T) {
	o := newTraffic(bareValues, func(tr *traffic) {
		for _, topic := range []string{"$SYS/load", "home/hall/set", "home/bath/get", "home/set/co2", "cmnd/x/POWER", "thin/home/hall/co2"} {
			tr.reading(start, topic, "1")
			tr.leftOut++
		}
		for _, at := range tr.every(time.Minute) {
			tr.event(tr.reading(at, "homeassistant/sensor/x/config", `{"state":"on"}`))
			tr.event(tr.reading(at, "spBv1.0/g/NDATA/n", "1.5"))
		}
		tr.event(tr.reading(start, "camera/still", "%s", strings.Repeat("x", 2<<20)))
		for _, topic := range []string{"home/shed/motion", "bridge/state"} {
			tr.event(tr.reading(start, topic, "1"))
			tr.records[len(tr.records)-1].Retained = true
		}
	}).suggest(t, suggest.Options{})
	for _, text := range []string{o.Overview, o.Configuration} {
		expectAll(t, text, "$ topics ($SYS/load)", "commands (home/hall/set, ", "Weir's own output", "Retained replays pass once")
	}
	expectAll(t, o.Configuration, "to: thin/{topic}")
}

func TestTheCommentsGiveWhatAReplayGives(t *testing.T) {
	o := newTraffic(oneSeries).suggest(t, suggest.Options{})
	p := o.summary.Pipelines[0]
	expectAll(t, o.Configuration, fmt.Sprintf("Kept %.1f%% (%d of 1800 messages)", 100*o.share, p.Out()), "value "+replay.Amount(p.Cost.Fields[0].Held.Max))
}

func TestLinesNeedATime(t *testing.T) {
	o := newTraffic(oneSeries, phone, bareValues).suggest(t, suggest.Options{Lines: true})
	expectAll(t, o.Configuration, "- trend: {error: {value: ", "- track: {lat: lat, lon: lon, metres: 10, max_wait: 15m}", "changed: {ignore: [tst, lat, lon, acc]}",
		"100 usual intervals of 5 s", "not acc", "carry no time")
}

func TestATargetIsMetClosely(t *testing.T) {
	tr := newTraffic(oneSeries)
	for _, lines := range []bool{false, true} {
		for _, share := range []float64{0.05, 0.6} {
			if o := tr.suggest(t, suggest.Options{Lines: lines, Target: suggest.Target{Share: share}}); o.share > share || o.share < 0.9*share {
				t.Errorf("lines %v: %.4f is kept, want %v", lines, o.share, share)
			}
		}
	}
	if o := tr.suggest(t, suggest.Options{Target: budgetOf(t, "20MB/month")}); !regexp.MustCompile(`billed as 1[789][.0-9]* MB a month`).MatchString(o.Overview) {
		t.Errorf("%.0f bytes a month are sent", o.bytesAMonth)
	}
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		tr     *traffic
		target suggest.Target
	}{
		"cannot keep only 5%, since the states alone": {newTraffic(buttons), suggest.Target{Share: 0.05}},
		"cannot meet a budget of 1 message a month":   {newTraffic(plugs), budgetOf(t, "1 message/month")},
		"spans no time":                       {newTraffic(func(tr *traffic) { tr.reading(start, "a", "1") }), budgetOf(t, "1MB/month")},
		"nothing to thin. Left out: commands": {newTraffic(func(tr *traffic) { tr.reading(start, "a/set", "1") }), suggest.Target{}},
		"holds no message":                    {newTraffic(), suggest.Target{}},
	} {
		if _, err := suggest.Run(c.tr.source(), suggest.Options{Target: c.target}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTextFromTheCaptureStaysText(t *testing.T) {
	names := []string{`a.b`, `x\ny: 1`, `\u001b[2J`, `topic`, `a[0]`, ``, `*`, `a, b`, `no`, `<<`, `1`, `{z}`, `\"'`, `# \u2028`, `a\\`}
	tr := newTraffic(func(tr *traffic) {
		value := tr.sensor(20, 1)
		for i, topic := range []string{"a: b", `q"'/{x}`, "l\u2028s/\u202e", "null", "thin/x", "/*", "\u00a0/&a ", "- [", "%/!"} {
			for n, at := range tr.every(30 * time.Second) {
				m := tr.reading(at, topic, `{"%s":%.2f,"%s":{"action":"%s"},"ts":%d}`, names[i], value(), names[len(names)-1-i]+"_", names[n%2], at.Unix())
				tr.event(m)
			}
		}
	})
	for _, lines := range []bool{false, true} {
		o := tr.suggest(t, suggest.Options{Lines: lines})
		if strings.ContainsFunc(o.Overview+o.Configuration, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Error("a control character is there")
		}
		expectAll(t, o.Configuration, "to: thin2/{topic}")
	}
}

func BenchmarkRun(b *testing.B) {
	tr := newTraffic(plugs, machines, bareValues, buttons, zigbee, radio, deltas, slots, phone)
	for b.Loop() {
		if _, err := suggest.Run(tr.source(), suggest.Options{}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(tr.records)), "ns/message")
}
