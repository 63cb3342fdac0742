package config

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// defaultHeld returns a quarter of the memory that the machine or the process's cgroup
// allows, and at most 256 MiB. Only Linux tells; root is its file system.
func defaultHeld(root fs.FS) int64 {
	allowed := int64(4 * 256 << 20)
	lower := func(text string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 {
			allowed = min(allowed, n*unit)
		}
	}
	read := func(name ...string) string {
		data, _ := fs.ReadFile(root, path.Join(name...)) // a file that is not there sets no limit
		return string(data)
	}
	if _, rest, found := strings.Cut(read("proc/meminfo"), "MemTotal:"); found {
		kibibytes, _, _ := strings.Cut(rest, "kB")
		lower(kibibytes, 1<<10)
	}
	// A line is ID:CONTROLLERS:PATH. A limit on any group above counts too.
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers != "" && !strings.Contains(controllers, "memory") {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			for _, file := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
				lower(read("sys/fs/cgroup", controllers, group, file), 1)
			}
			if group == "/" {
				break
			}
		}
	}
	return allowed / 4
}
