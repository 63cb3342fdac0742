package cli

import (
	"cmp"
	"runtime/debug"
)

// A release build sets these with -ldflags -X. Otherwise they come from the Go toolchain.
var release, commit string

func version() string {
	const shortCommit = 12
	var built, revision string
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			built = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	revision = cmp.Or(commit, revision, "unknown")
	return cmp.Or(release, built, "dev") + " (commit " + revision[:min(len(revision), shortCommit)] + ")"
}
