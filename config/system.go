package config

import (
	"os"
	"path/filepath"
)

// A configuration in systemDir keeps its state in systemStateDir by default, since a service may not write to /etc.
const systemDir, systemStateDir = "/etc/weir", "/var/lib/weir"

// isSystemWide reports whether the file is in systemDir, and has no state beside it already.
func isSystemWide(file string) bool {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil || dir != systemDir {
		return false
	}
	_, err = os.Stat(filepath.Join(dir, defaults["state.dir"]))
	return os.IsNotExist(err)
}
