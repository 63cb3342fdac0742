package testbed

import (
	"os"
	"testing"
)

// SkipIfMissing takes the error from looking for a program. With WEIR_TEST_NO_SKIP
// set, it fails the test instead.
func SkipIfMissing(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("WEIR_TEST_NO_SKIP") == "" {
		t.Skip(err)
	}
	t.Fatal(err)
}
