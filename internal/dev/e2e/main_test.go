package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	"weir/internal/dev/testbed"
)

// program is the binary under test.
var program string

func TestMain(m *testing.M) {
	// The tests mostly wait, so even two cores can run four. The command line may say otherwise.
	_ = flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0))))
	dir, err := os.MkdirTemp("", "weir-e2e")
	if err == nil {
		program, err = testbed.BuildWeir(dir, fmt.Sprintf("-race=%t", underRace()))
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// dependOnSources keeps go test from reusing a result after the program has changed. Its
// cache knows only of the folders that are read while a test runs.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("../../..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
})

func underRace() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overVersions runs a test for each version of MQTT, as the configuration spells it.
func overVersions(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	t.Parallel()
	for _, version := range []string{"3.1.1", "5"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// overBrokers runs a test for each version of MQTT on each kind of broker.
func overBrokers(t *testing.T, door door, test func(t *testing.T, b *broker, version string)) {
	t.Helper()
	overVersions(t, func(t *testing.T, version string) {
		t.Run("embedded", func(t *testing.T) { test(t, startEmbedded(t, door), version) })
		t.Run("mosquitto", func(t *testing.T) { test(t, startMosquitto(t, door), version) })
	})
}
