package capture

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"weir/message/ref"
)

// lastSecond is the end of 2199, which leaves room for timers within int64 nanoseconds.
const lastSecond = 7258118400

// parseTime reads Mosquitto's form, RFC 3339 or Unix seconds.
func parseTime(text string) (time.Time, error) {
	if seconds, ok := ref.ParseNumber(text); ok {
		if seconds.Float() < 0 || seconds.Float() >= lastSecond {
			return time.Time{}, fmt.Errorf("tst %s is not from 1970 to 2199; a number counts seconds, not milliseconds", text)
		}
		if d, err := time.ParseDuration(seconds.String() + "s"); err == nil {
			return time.Unix(0, int64(d)), nil
		}
		exact := seconds.Exact() // it has an exponent
		nanoseconds := new(big.Int).Mul(exact.Num(), big.NewInt(int64(time.Second)))
		return time.Unix(0, nanoseconds.Quo(nanoseconds, exact.Denom()).Int64()), nil
	}
	at, err := time.Parse(time.RFC3339Nano, asRFC3339(text))
	if err != nil {
		return at, fmt.Errorf("tst %.60q is no time with a zone; write 2026-01-05T12:00:00Z or Unix seconds", text)
	}
	if at.Unix() < 0 || at.Unix() >= lastSecond {
		return at, fmt.Errorf("tst %s is not from 1970 to 2199", text)
	}
	return at, nil
}

// asRFC3339 mends Mosquitto's form: local time, in 2.0 a stray Z, then an offset
// without a colon.
func asRFC3339(text string) string {
	const offsetLength = len("+0100")
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	sign := len(text) - offsetLength
	if sign < 0 || (text[sign] != '+' && text[sign] != '-') {
		return text
	}
	return strings.TrimSuffix(text[:sign], "Z") + text[sign:sign+3] + ":" + text[sign+3:]
}
