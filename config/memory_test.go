package config

import (
	"testing"
	"testing/fstest"
)

func TestTheDefaultOfLimitsHeldFollowsTheMemoryAllowed(t *testing.T) {
	const large = "MemTotal:       8000000 kB\nMemFree: 1 kB\n"
	for _, c := range []struct {
		files     map[string]string
		mebibytes int64
	}{
		{nil, 256},
		{map[string]string{"proc/meminfo": large}, 256},
		{map[string]string{"proc/meminfo": "MemTotal:        524288 kB\n"}, 128},
		{map[string]string{"proc/meminfo": large, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "134217728\n"}, 32},
		{map[string]string{"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "268435456\n"}, 64},
		{map[string]string{"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/x\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "67108864\n"}, 16},
	} {
		root := fstest.MapFS{}
		for name, text := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := defaultHeld(root); got != c.mebibytes<<20 {
			t.Errorf("%q gives %d MiB, want %d", c.files, got>>20, c.mebibytes)
		}
	}
}
