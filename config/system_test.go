package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAFileInEtcKeepsItsStateInVarLib(t *testing.T) {
	const pipelines = "pipelines: [{name: p, from: in, to: out}]\n"
	for _, c := range []struct{ path, keys, want string }{
		{"/etc/weir/config.yaml", "", "/var/lib/weir"},
		{"/etc/weir/config.yaml", "state: {dir: /mnt/ssd}", "/mnt/ssd"},
		{"/srv/weir/config.yaml", "", "/srv/weir/weir-state"},
	} {
		cfg, err := parse(c.path, []byte(pipelines+c.keys), access{environment: true})
		if err != nil {
			t.Fatal(err)
		}
		if cfg.State.Dir != c.want {
			t.Errorf("%s with %q has its state in %s, want %s", c.path, c.keys, cfg.State.Dir, c.want)
		}
	}
}

func TestAStateBesideTheFileStaysInUse(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "config.yaml")
	before := isStatelessIn(dir, file)
	if err := os.Mkdir(filepath.Join(dir, "weir-state"), 0o700); err != nil {
		t.Fatal(err)
	}
	if after := isStatelessIn(dir, file); !before || after {
		t.Errorf("it counts as stateless: %v without a state, and %v with one", before, after)
	}
}
