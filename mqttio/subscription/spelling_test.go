package subscription

import (
	"strings"
	"testing"
)

func TestAWiderSpellingIsNeverTheMoreExact(t *testing.T) {
	for filter, want := range map[string]string{
		"a/+": "a/#", "a/+/+": "a/#", "+/+": "#", "a/+/b": "a/+/+", "a/+/b/+": "a/+/+/+",
		"a/#": "#", "a/b/#": "a/#", "a/+/#": "a/#", "$SYS/a/#": "$SYS/#", "$SYS/#": "", "#": "",
	} {
		got := strings.Join(wider(filter), " ")
		if got != want || (got != "" && (isMoreExact(got, filter) || !isMoreExact(filter, got))) {
			t.Errorf("%s is spelled %s, want %s", filter, got, want)
		}
	}
}

func TestNarrowerSpellings(t *testing.T) {
	for filter, want := range map[string]string{
		"a/+": "",
		"a/#": "a a/+ a/+/+ a/+/+/+ a/+/+/+/+ a/+/+/+/+/+ a/+/+/+/+/+/+ a/+/+/+/+/+/+/+/#",
		"#":   "+ +/+ +/+/+ +/+/+/+ +/+/+/+/+ +/+/+/+/+/+ +/+/+/+/+/+/+ +/+/+/+/+/+/+/+/#",
	} {
		if got := strings.Join(narrower(filter), " "); got != want {
			t.Errorf("%s is spelled %s, want %s", filter, got, want)
		}
	}
}
