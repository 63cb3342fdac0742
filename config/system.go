package config

import (
	"os"
	"path/filepath"
)

// A configuration in systemDir keeps its state in systemStateDir by default, since a service may not write to /etc.
const systemDir, systemStateDir = "/etc/weir", "/var/lib/weir"

// isStatelessIn reports whether the file is in that folder, and has no state beside it already.
func isStatelessIn(dir, file string) bool {
	own, err := filepath.Abs(filepath.Dir(file))
	if err != nil || own != dir {
		return false
	}
	_, err = os.Stat(filepath.Join(dir, defaults["state.dir"]))
	return os.IsNotExist(err)
}
