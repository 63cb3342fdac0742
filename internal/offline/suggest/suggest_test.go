package suggest_test

import (
	"fmt"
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
		"plugs":       {plugs, 1, []string{"from: plugs/+/telemetry", "time: ts", `ignore: [ts, "n", rssi]`, "%, energy: "}},
		"machines":    {machines, 1, []string{"group_by: [topic, {field: m, optional: true}]", "time: at"}},
		"bays":        {bays, 1, []string{"group_by: [topic, b]"}},
		"bare values": {bareValues, 3, []string{"from: home/+/temperature", "from: home/+/co2", "from: home/+/motion"}},
		"zigbee":      {zigbee, 1, []string{"from: zigbee2mqtt/+", "ignore: [linkquality, last_seen]"}},
		"radio":       {radio, 1, []string{"group_by: [topic, model, id", "ignore: [time, snr, noise]"}},
		"deltas":      {deltas, 1, []string{"Fields come and go"}},
		"slots":       {slots, 1, []string{"group_by: [topic, sensor]"}},
		"phone":       {phone, 1, []string{"time: tst"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newTraffic(c.devices).suggest(t, suggest.Options{})
			if o.share < 0.02 || o.share > 0.2 || len(o.cfg.Pipelines) != c.pipelines {
				t.Errorf("%d pipelines keep %.3f", len(o.cfg.Pipelines), o.share)
			}
			expectAll(t, o.Configuration, c.phrases...)
		})
	}
}

func TestMixedTrafficKeepsStatesAndPressesUnderEveryOption(t *testing.T) {
	tr := newTraffic(plugs, machines, bareValues, buttons, zigbee, radio, deltas, slots, phone)
	for _, options := range []suggest.Options{{}, {Lines: true}, {Target: suggest.Target{Share: 0.05}}} {
		if o := tr.suggest(t, options); len(o.cfg.Pipelines) > 11 || !strings.HasPrefix(strings.Split(o.Overview, "\n")[1], "plugs/+/telemetry ") {
			t.Errorf("%+v gives %d pipelines, or the noisiest family is not first", options, len(o.cfg.Pipelines))
		}
	}
}

func TestAZigbeeButtonThatTheCaptureDidNotShowIsSafe(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		for _, at := range tr.every(time.Minute) {
			tr.reading(at, "zigbee2mqtt/door", `{"contact":false,"linkquality":%d}`, tr.IntN(200))
		}
	}).suggest(t, suggest.Options{})
	expectAll(t, o.Configuration, `urgent: {when: '(payload.action ?? "") not in [""]'}`)
}

func TestAnIDThatCountsEachDevicesMessagesIsIgnored(t *testing.T) {
	o := newTraffic(func(tr *traffic) {
		for _, device := range []string{"a", "b", "c", "d"} {
			temperature := tr.sensor(20, 0.1)
			for n, at := range tr.every(10 * time.Second) {
				tr.reading(at, "up", `{"device":%q,"id":%d,"t":%.2f}`, device, n, temperature())
			}
		}
	}).suggest(t, suggest.Options{})
	expectAll(t, o.Configuration, "group_by: [topic, device]", "ignore: id,")
}

func TestAStateThatFlipsOftenIsNoKey(t *testing.T) {
	newTraffic(func(tr *traffic) {
		for _, at := range tr.every(5 * time.Second) {
			on := tr.IntN(2)
			tr.state(tr.reading(at, "pump", `{"relay":%q,"flow":%.1f}`, []string{"off", "on"}[on], 100*float64(on)+tr.Float64()), "", fmt.Sprint(on))
		}
	}).suggest(t, suggest.Options{})
}

func TestASettingThatSeldomChangesKeepsEveryChange(t *testing.T) {
	newTraffic(func(tr *traffic) {
		temperature, target := tr.sensor(20, 0.1), tr.selector("20", "20.5", "90")
		for _, at := range tr.every(5 * time.Second) {
			s := target()
			tr.state(tr.reading(at, "oven", `{"t":%.2f,"target":%s}`, temperature(), s), "", s)
		}
	}).suggest(t, suggest.Options{})
}

func TestWhatIsLeftOutIsSaidAndNotTaken(t *testing.T) {
	topics := []string{"$SYS/load", "home/hall/set", "home/bath/get", "cmnd/x/POWER", "homeassistant/sensor/x/config", "spBv1.0/g/NDATA/n"}
	o := newTraffic(bareValues, func(tr *traffic) {
		for _, topic := range topics {
			tr.reading(start, topic, "1")
		}
		tr.reading(start, "home/set/co2", "%s", strings.Repeat("x", 2<<20))
	}).suggest(t, suggest.Options{})
	for _, text := range []string{o.Overview, o.Configuration} {
		expectAll(t, text, "$ topics", "commands (4 messages", "Home Assistant discovery", "Sparkplug")
	}
	for i := range o.cfg.Pipelines {
		for _, topic := range append(topics, "home/set/co2") {
			if o.cfg.Pipelines[i].Takes(topic) {
				t.Errorf("%s is taken", topic)
			}
		}
	}
}

func TestTheCommentsGiveWhatAReplayGives(t *testing.T) {
	o := newTraffic(oneSeries).suggest(t, suggest.Options{})
	p := o.summary.Pipelines[0]
	expectAll(t, o.Configuration, fmt.Sprintf("Kept %.1f%% (%d of 1800 messages)", 100*o.share, p.Out()), "value "+replay.Amount(p.Cost.Fields[0].Held.Max))
}

func TestLinesNeedATime(t *testing.T) {
	o := newTraffic(oneSeries, phone, bareValues).suggest(t, suggest.Options{Lines: true})
	expectAll(t, o.Configuration, "- trend: {error: {value: ", "- track: {lat: lat, lon: lon, metres: 10, max_wait: 15m}", "changed: conn",
		"100 usual intervals of 5s", "not acc", "carry no time")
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
	if o := tr.suggest(t, suggest.Options{Target: suggest.Target{BytesAMonth: 5e6}}); o.bytesAMonth > 5e6 || o.bytesAMonth < 4.5e6 {
		t.Errorf("%.0f bytes a month are sent", o.bytesAMonth)
	}
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		tr     *traffic
		target suggest.Target
	}{
		"cannot keep only 5%, since the states alone": {newTraffic(buttons), suggest.Target{Share: 0.05}},
		"cannot meet a budget of 1 kB a month":        {newTraffic(plugs), suggest.Target{BytesAMonth: 1000}},
		"spans no time":                               {newTraffic(func(tr *traffic) { tr.reading(start, "a", "1") }), suggest.Target{BytesAMonth: 1}},
		"nothing to thin. Left out: commands":         {newTraffic(func(tr *traffic) { tr.reading(start, "a/set", "1") }), suggest.Target{}},
		"holds no message":                            {newTraffic(), suggest.Target{}},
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
		if strings.ContainsFunc(o.Overview+o.Configuration, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Error("a character that cannot be printed is there")
		}
		expectAll(t, o.Configuration, `to: "thin2/{topic}"`)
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
