package capture_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"weir/internal/offline/capture"
)

func readTable(text, timeColumn string) string {
	options := capture.CSVOptions{Topic: "file", TimeColumn: timeColumn, Zone: time.FixedZone("", 3600)}
	return readAll(capture.NewCSVReader(strings.NewReader(text), options))
}

func TestTablesAsTheyAreExported(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"logger": {`timestamp,value,note
2026-01-05 12:00,+1.50,
2026-01-05 12:00:01.5Z,007,"two
lines, ""quoted"""
1767614402,nan,5" pipe`, `
11:00:00 file {"timestamp":"2026-01-05 12:00","value":1.5}
12:00:01.5 file {"timestamp":"2026-01-05 12:00:01.5Z","value":"007","note":"two\u000alines, \"quoted\""}
12:00:02 file {"timestamp":1767614402,"value":"nan","note":"5\" pipe"}`},

		"Home Assistant": {`entity_id,state,last_changed
sensor.t,21.5,2026-01-05T12:00:00.000Z
sensor.t,unavailable,2026-01-05T12:00:02.000Z
climate.hall,heat,2026-01-05T12:00:00.000Z,19,,idle
`, `
12:00:00 sensor.t {"entity_id":"sensor.t","state":21.5,"last_changed":"2026-01-05T12:00:00.000Z"}
12:00:00 climate.hall {"entity_id":"climate.hall","state":"heat","last_changed":"2026-01-05T12:00:00.000Z","column_4":19,"column_6":"idle"}
12:00:02 sensor.t {"entity_id":"sensor.t","state":"unavailable","last_changed":"2026-01-05T12:00:02.000Z"}`},

		"InfluxDB 2": {`#group,false,false,false,false,true
#datatype,string,long,dateTime:RFC3339,double,string
#default,_result,,,,
,result,table,_time,_value,_field
,,0,2026-01-05T12:00:01Z,1.5,watts

#datatype,string,long,string,dateTime:RFC3339,string
,result,table,_field,_time,_value
,,1,mode,2026-01-05T12:00:00Z,eco
`, `
12:00:00 mode {"table":1,"_field":"mode","_time":"2026-01-05T12:00:00Z","_value":"eco"}
12:00:01 watts {"table":0,"_time":"2026-01-05T12:00:01Z","_value":1.5,"_field":"watts"}`},

		"InfluxDB 1": {"name,tags,time,value\ncpu,\"host=a,core=1\",1767614400123456789,3\n", `
12:00:00.123 cpu/host=a,core=1 {"name":"cpu","tags":"host=a,core=1","time":1767614400123456789,"value":3}`},

		"Grafana by rows": {"sep=;\n\"Series\";\"Time\";\"Value\";\n\"CPU #1\";\"2026-01-05T12:00:00Z\";12.51 °C;\n", `
12:00:00 CPU %231 {"Series":"CPU #1","Time":"2026-01-05T12:00:00Z","Value":12.51}`},

		"Grafana with scaled units": {"\"Time\",\"a\",\"b\"\n1,950 W,40%,\n2,1.2 kW,,\n", `
00:00:01 file {"Time":1,"a":"950 W","b":40}
00:00:02 file {"Time":2,"a":"1.2 kW"}`},

		"spreadsheet": {"\uFEFFTime, place and purpose;;\r\nDate;2026-01-05;\r\n;;\r\nTIME;t, inside\r\n;°C\r\n3;1,234\r\n;\r\nTIME;t, inside\r\n2,5;1.234,5\r\n", `
00:00:02.5 file {"TIME":2.5,"t, inside":1234.5}
00:00:03 file {"TIME":3,"t, inside":1.234}
1 line (line 5) is left out, for having no time and no reading.`},

		"date and time, with tabs": {"Date\tTime\ta\tb\r2026-01-05\t12:00\t\t1,5\r", `
11:00:00 file {"Date":"2026-01-05","Time":"12:00","b":1.5}`},

		"typeset numbers": {"ts;a;b;c\n1;\u22120,5;1\u00A0200,25 W;1.125\n2;;;1.25\n", `
00:00:01 file {"ts":1,"a":-0.5,"b":1200.25,"c":1.125}
00:00:02 file {"ts":2,"c":1.25}`},

		"days": {"date, kWh\n2026-01-05, \"1,234\"\n", `
23:00:00 file {"date":"2026-01-05","kWh":"1,234"}
1 line (line 2) is unclear: a value such as 1,234 could be thousands, and so is text. Save the file with ; or with decimal points.`},

		"cut off": {"ts,a,b\n1,2,3\n2,2", `
00:00:01 file {"ts":1,"a":2,"b":3}
The last line is cut off, and was left out.`},

		"no rows": {"time,value\n", "\n"},
	} {
		if got := "\n" + readTable(c.text, ""); got != c.want {
			t.Errorf("%s gives%s\nwant%s", name, got, c.want)
		}
	}
}

func TestTheTimeColumnCanBeNamed(t *testing.T) {
	if got, want := readTable("time,Zeit\n5,1\n", "zeit"), `00:00:01 file {"time":5,"Zeit":1}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := readTable("time,a\n5,1\n", "b"); !strings.Contains(got, `no header has a column "b"`) {
		t.Errorf("got %s", got)
	}
}

func TestAmbiguousTablesAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"when,a\n1,2\n":      "no column of a table holds times",
		"time,ts,a\n1,2,3\n": `line 2: both "time" and "ts" could be the time column`,
		"date,time,a\n2026-01-05 12:00,1767614400,3\n":                  `line 2: both "date" and "time" could be the time column`,
		"from,to,a\n2026-01-05 12:00,2026-01-05 13:00,3\n":              `both "from" and "to" could be the time column; choose one with --time-column`,
		"day,from,to\n2026-01-05,12:00,12:59\n2026-01-05,13:00,13:59\n": `both "from" and "to" could be the time column`,
		"at,a\n05/05/2026,1\n06/05/2026,2\n":                            `line 3: the time "06/05/2026" is ambiguous, and no row settles it; give --time-format dmy for 6 May 2026, or --time-format mdy for 5 June 2026`,
		"at,a\n13/05/2026,1\n05/14/2026,2\n":                            `line 3: the time "05/14/2026" does not fit the format dmy, which line 2 sets`,
		"time,a\n2026-01-05 12:00 CST,1\n":                              "unknown or has several meanings",
		"time GMT+5.5,a\n2026-01-05 12:00,1\n":                          `line 1: "GMT+5.5" is no offset`,
		"at,a\n2026-01-05,1\n2026-02-30,2\n":                            `line 3: "2026-02-30" under "at" is no time`,
		"at,a\n2026-01-05,on\nsoon,off\n2026-01-06,on\n":                `line 3: "soon" under "at" is no time`,
		"at,a\n2026-01-05,1\n2026-01-06,2\n2026,3\n":                    `line 4: "2026" under "at" is a number among dates`,
		"date,time,a\n2026-01-05,00h15,1\n":                             `"2026-01-05 00h15" under "date" is no time`,
		"at,a,b\n2026-01-05,1,2\n,3,4\n2026-01-06,5,6\n":                `line 3: its cell under "at" is empty`,
		"time;a\n01/02/2026 12:00;1\n":                                  `line 2: the time "01/02/2026 12:00" is ambiguous`,
		"time,a\n1.76761E+12,1\n":                                       "rounded by a spreadsheet",
		"time,a\n46027.5,1\n":                                           "or --time-format spreadsheet for 5 January 2026",
		"time,a\n1,21,5\n":                                              "line 2: it has 3 cells under a header of 2",
		"time;a;b\n1;1.234;0,5\n":                                       `line 2: "1.234" is ambiguous`,
		"time,a\n1,2\n,3\n4,5\n":                                        `line 3: its cell under "time" is empty`,
		"time,a\n1,on\nsoon,off\n2,on\n":                                `line 3: "soon" under "time" is no time`,
		"time,a\n1,\"x\n2,y\n":                                          "line 2: a quote opens here",
		"time,a\n1,2 \xb0C\n":                                           "line 2: it is not UTF-8",
		"time,topic\n1,\"a\x07b\"\n":                                    `line 2: the series "a\ab" cannot be a topic`,
	} {
		if got := readTable(text, ""); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

// FuzzTable checks that whatever is read is in the order of time, and JSON unless it is a log of messages.
func FuzzTable(f *testing.F) {
	f.Add("title\nseries;time;a\nx;2;\"1,5 W\"\ny;1;.5;\n")
	f.Add("TOA5,x\n,A,,B\nDate,Time (UTC),a,a\ndd/mm/yy,,W,W\n13/01/26,1:00 PM,1,2\nTotal,,3,4\n#group,true\n_field,_time,_value\nf,5 Jan 2026,1")
	f.Add("#,At,topic,payload\n1,20260105,a,b\n#,At,topic,payload\n2,20260106,a,b\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader := capture.NewCSVReader(strings.NewReader(text), capture.CSVOptions{Topic: "file", Zone: time.UTC})
		var last time.Time
		isLog := strings.Contains(strings.ToLower(text), "topic")
		for record, err := reader.Read(); err == nil; record, err = reader.Read() {
			if record.At.Before(last) || !isLog && !json.Valid([]byte(record.Payload)) {
				t.Errorf("after %v: %+v", last, record)
			}
			last = record.At
		}
	})
}
