package subscription

import (
	"strings"
	"testing"
)

func TestOtherSpellings(t *testing.T) {
	for filter, want := range map[string]string{
		"a/+":     "a/#",
		"a/+/+":   "a/#",
		"+/+":     "#",
		"a/+/b":   "a/+/+",
		"a/+/b/+": "a/+/+/+",
		"a/#":     "a a/+ a/+/+ a/+/+/+ a/+/+/+/+ a/+/+/+/+/+ a/+/+/+/+/+/+ a/+/+/+/+/+/+/+/#",
		"#":       "+ +/+ +/+/+ +/+/+/+ +/+/+/+/+ +/+/+/+/+/+ +/+/+/+/+/+/+ +/+/+/+/+/+/+/+/#",
	} {
		if got := strings.Join(respell(filter), " "); got != want {
			t.Errorf("%s is spelled %s, want %s", filter, got, want)
		}
	}
}
