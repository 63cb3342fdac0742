package capture_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"weir/internal/offline/capture"
)

// readIn returns the records of a table in Berlin, and then its notes.
func readIn(t *testing.T, text string, options capture.CSVOptions) (records []capture.Record, notes string) {
	t.Helper()
	var err error
	if options.Zone, err = time.LoadLocation("Europe/Berlin"); err != nil {
		t.Fatal(err)
	}
	options.Topic = "file"
	reader := capture.NewAnyReader(strings.NewReader(text), options)
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, strings.Join(reader.Notes(), "\n")
		}
		if err != nil {
			t.Fatalf("%.200q: %v", text, err)
		}
		records = append(records, record)
	}
}

func TestTheTimeIsFoundAndSettled(t *testing.T) {
	for _, c := range []struct {
		text, column string
		format       capture.TimeFormat
		// first is the earliest time in UTC, and note part of what is told.
		first, note string
	}{
		{text: "id,Logged,v\n1,\"Jan 5, 2026 1:00 PM\",2\n", first: "2026-01-05 12:00"},
		{text: "epoch,iso,firmware\n1767614400,2026-01-05T12:00:00Z,1.10.12\n", first: "2026-01-05 12:00"},
		{text: "Exported,Read,v\n2026-02-01 09:00,2026-01-05 13:00,1\n2026-02-01 09:00,2026-01-05 14:00,1\n", first: "2026-01-05 12:00"},
		{text: "last_updated,last_changed,v\n2026-02-01 09:00,2026-01-05 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "date,timestamp,v\n2026-01-05,2026-01-05 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "from,to,v\n2026-01-05 12:00,2026-01-05 13:00,1\n", column: "TO", first: "2026-01-05 12:00"},
		{text: "dateTime,v\n1767614400,1\n", first: "2026-01-05 12:00", note: `The numbers under "dateTime"`},
		{text: "time,sent,v\n60,2026-01-05 13:00,1\n", first: "1970-01-01 00:01", note: `The numbers under "time"`},

		{text: "name,time,v\n#1 pump,2026-01-05 13:00,1\npump,2026-01-05 14:00,1\n", first: "2026-01-05 12:00"},
		{text: "Date,Time,AM/PM,v\n2026-01-05,01:00,PM,1\n2026-01-05,02:00,PM,1\n", first: "2026-01-05 12:00"},
		{text: "Uhrzeit;Datum;v\n13:00 - 13:15;13.01.2026;1\n", first: "2026-01-13 12:00"},
		{text: "DAY,START,v\n2026-01-05,13:00,1\n2026-01-05,14:00,1\n", first: "2026-01-05 12:00"},
		{text: "day,from,to\n2026-01-05,12:00,13:00\n2026-01-05,13:00,14:00\n", column: "to", first: "2026-01-05 12:00"},
		{text: "date,sunrise\n2026-01-05,08:10\n2026-01-06,08:09\n", first: "2026-01-04 23:00"},
		{text: "Date,Hour,v\n2026-01-05,1,2\n2026-01-05,2,3\n", first: "2026-01-04 23:00", note: "at the same midnight"},

		{text: "at,v\n" + strings.Repeat("05/01/2026 13:00,1\n", 5000) + "13/01/2026 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "at,v\n01/01/2026 13:00,1\n", first: "2026-01-01 12:00"},
		{text: "at,v\n[MM/dd/yyyy HH:mm],[W]\n01/05/2026 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "Date format: TT.MM.JJJJ\nat,v\n05.01.2026 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "dd.mm.yyyy,v\n1/5/2026 13:00,1\n1/13/2026 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "at,v\n26/01/13 23:00,1\n26/01/14 00:00,1\n", first: "2026-01-13 22:00", note: "give --time-format dmy"},
		{text: "at,v\n31/12/20,1\n31/12/21,1\n", first: "2031-12-19 23:00", note: "For 31 December 2020, give --time-format dmy"},
		{text: "at,v\n13/01/26 13:00,1\n", first: "2026-01-13 12:00", note: "For 26 January 2013, give --time-format ymd"},
		{text: "MESS_DATUM;v\n2026010513;1\n", first: "2026-01-05 12:00", note: "give --time-format unix"},
		{text: "time,v\n20260105130000,1\n", first: "2026-01-05 12:00"},
		{text: "time,v\n46020,1\n90000,1\n", first: "1970-01-01 12:47"},
		{text: "time;v\n46027,541666667;1\n", format: "spreadsheet", first: "2026-01-05 12:00"},
		{text: "time,v\n20260105,1\n", format: "unix", first: "1970-08-23 11:48"},

		{text: "time_utc,v\n2026-01-05 12:00,1\n", first: "2026-01-05 12:00", note: "read in UTC, as line 1 says"},
		{text: "Time (UTC+05:30),v\n2026-01-05 17:30,1\n", first: "2026-01-05 12:00"},
		{text: "Time (-0500),v\n2026-01-05 07:00,1\n", first: "2026-01-05 12:00"},
		{text: "Date/Time 2025-2026,v\n2026-01-05 13:00,1\n", first: "2026-01-05 12:00"},
		{text: "Time (EDT),v\n2026-07-05 08:00,1\n", first: "2026-07-05 12:00"},
		{text: "Time (CET),v\n2026-07-05 14:00,1\n", first: "2026-07-05 12:00"},
		{text: "Time (CST),v\n2026-01-05 13:00,1\n", first: "2026-01-05 12:00", note: "The zone CST on line 1 is unknown or has several meanings"},
		{text: "Time zone: America/New_York\nat,v\n2026-01-05 07:00,1\n", first: "2026-01-05 12:00"},
		{text: "lat,lon,timezone\n52,13,GMT\ntime,v\n2026-01-05T12:00,1\n", first: "2026-01-05 12:00"},
		{text: "Time (UTC),v\n2026-01-05 14:00+02:00,1\n", first: "2026-01-05 12:00"},
	} {
		records, notes := readIn(t, c.text, capture.CSVOptions{TimeColumn: c.column, TimeFormat: c.format})
		if got := records[0].At.UTC().Format("2006-01-02 15:04"); got != c.first || !strings.Contains(notes, c.note) {
			t.Errorf("%.100q starts at %s with the notes %q; want %s and %q", c.text, got, notes, c.first, c.note)
		}
	}
}

func TestTheNamesAreFoundAmongTitlesUnitsAndTotals(t *testing.T) {
	const plain = `file {"At":"@","a":1,"b":2}`
	const campbell = "TOA5,north,CR1000\nTIMESTAMP,a,b\nTS,Volts,meters/second\n,Min,Avg\n@,1,2\n"
	for text, want := range map[string]string{
		"Meter;1234567890\nFrom;01.01.2026\nTo;31.01.2026\nAt;a;b\n@;1;2\n;Summe;2\n": plain,
		"01/01/2026,to,31/01/2026\nAt,a,b\n@,1,2\n":                                   plain,
		"Site,Home,North\nAt,a,b\n,m3/h,1/min\n@,1,2\n,1,2":                           plain,
		"At,a,b\n@,1,2\nStatistics\nMinimum,1,2\nExported,@\n":                        plain,
		"At,a,b\n@,1,2\nTotal,1,2\nAt,a,b\n@,1,2\n":                                   plain + plain,
		"# a,\"comment\n# At,a,b\n@,1,2\n":                                            plain,
		" At | a | b\n----+---+--\n @ | 1 | 2\n(1 row)\n":                             plain,
		"At   a b\n\"@\"   1 2\n":                                                     plain,

		campbell + campbell:                           strings.Repeat(`file {"TIMESTAMP":"@","a":1,"b":2}`, 2),
		"When,Flow\nlocal,litres\n@,1\n":              `file {"When":"@","Flow":1}`,
		"Date range,May\nStart,kWh\n@,1\n":            `file {"Start":"@","kWh":1}`,
		"Site,Home,North\n# time,a,b\n@,1,2\n":        `file {"time":"@","a":1,"b":2}`,
		"#,At\n1,@\n":                                 `file {"#":1,"At":"@"}`,
		"@,1,2\n":                                     `file {"column_1":"@","column_2":1,"column_3":2}`,
		"At,a,a\n@,1,2\n@,,3\n":                       `file {"At":"@","a":1,"a_2":2}file {"At":"@","a_2":3}`,
		"Time,A,,B,\n,P,U,P,U\n@,1,2,3,4\n":           `file {"Time":"@","A P":1,"A U":2,"B P":3,"B U":4}`,
		",East,West\n,Power,Power\n,[W],[W]\n@,1,2\n": `file {"time":"@","East":1,"West":2}`,

		"At,Topic,QoS,Message\n@,a/b,0,21.50\n@,a/c,0,\n":                         "a/b 21.50a/c ",
		"At,topic,v,message\n@,a,1,hi\n":                                          `a {"At":"@","topic":"a","v":1,"message":"hi"}`,
		"_time,_value,_field,_measurement,topic,host\n@,1,t,mqtt,a/b,pi\n":        `mqtt/pi/a/b/t {"_time":"@","_value":1,"_field":"t","_measurement":"mqtt","topic":"a/b","host":"pi"}`,
		"#group,false,true,true,false\n,_time,_measurement,room,t\n,@,m,hall,1\n": `m/hall {"_time":"@","_measurement":"m","room":"hall","t":1}`,
	} {
		const stamp = "2026-01-05 12:00"
		records, _ := readIn(t, strings.ReplaceAll(text, "@", stamp), capture.CSVOptions{})
		got := ""
		for _, record := range records {
			got += record.Topic + " " + strings.ReplaceAll(record.Payload, stamp, "@")
		}
		if got != want {
			t.Errorf("%q gives\n%s, want\n%s", text, got, want)
		}
	}
}

func TestTheRepeatedHourFollowsTheOrderOfTheRows(t *testing.T) {
	for _, c := range []struct{ series, local, wantUTC string }{
		{"aaaa", "01:00 02:00 02:00 03:00", "23:00 00:00 01:00 02:00"},
		{"aaaaa", "03:00 02:10 02:50 02:30 01:50", "23:50 00:30 00:50 01:10 02:00"},
		{"aaaa", "01:00 01:00 02:00 02:00", "23:00 23:00 00:00 00:00"},
		{"aabb", "02:30 02:10 02:30 02:40", "00:30 00:30 00:40 01:10"},
		{"aaaa", "02:30 05:00 02:30 05:00", "00:30 00:30 04:00 04:00"},
	} {
		text := "series,time\n"
		for i, local := range strings.Fields(c.local) {
			text += fmt.Sprintf("%c,2026-10-25 %s\n", c.series[i], local)
		}
		records, notes := readIn(t, text, capture.CSVOptions{})
		var got []string
		for _, record := range records {
			got = append(got, record.At.UTC().Format("15:04"))
		}
		if strings.Join(got, " ") != c.wantUTC || !strings.Contains(notes, "comes twice") {
			t.Errorf("%s gives %s and the notes %q, want %s", c.local, got, notes, c.wantUTC)
		}
	}
}

// The table is larger than what is sorted in memory, and only its last row settles its dates.
func TestALargeTableIsSortedWithOrWithoutATemporaryFile(t *testing.T) {
	const rows, minutes = 12_000, 60
	var text strings.Builder
	text.WriteString("at,n,padding\n")
	for n := range rows {
		fmt.Fprintf(&text, "05/01/2026 13:%02d,%d,%s\n", minutes-1-n%minutes, n, strings.Repeat("x", 800))
	}
	text.WriteString("13/01/2026 13:00,0,x\n")
	folder := t.TempDir()
	for _, temporary := range []string{folder, filepath.Join(folder, "missing")} {
		t.Setenv("TMPDIR", temporary)
		records, _ := readIn(t, text.String(), capture.CSVOptions{})
		if left, _ := os.ReadDir(folder); len(records) != rows+1 || len(left) > 0 {
			t.Fatalf("%d records, and %v left behind", len(records), left)
		}
		for i, record := range records[:rows] {
			minute, round := i/(rows/minutes), i%(rows/minutes)
			if want := fmt.Sprintf(`{"at":"2026-01-05T13:%02d:00+01:00","n":%d,`, minute, round*minutes+minutes-1-minute); !strings.HasPrefix(record.Payload, want) {
				t.Fatalf("record %d is %.60s, want %s", i, record.Payload, want)
			}
		}
	}
}
