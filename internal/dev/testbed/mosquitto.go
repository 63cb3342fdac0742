package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// FindMosquitto returns the mosquitto on PATH or in Debian's place for it.
func FindMosquitto() (string, error) {
	if path, err := exec.LookPath("mosquitto"); err == nil {
		return path, nil
	}
	return exec.LookPath("/usr/sbin/mosquitto")
}

// Mosquitto is a real broker, with its files in one folder.
type Mosquitto struct {
	*Process
	Address    string
	configFile string
}

// NewMosquitto prepares a broker that takes anyone. The settings follow its listener
// in mosquitto.conf.
func NewMosquitto(dir string, settings ...string) (*Mosquitto, error) {
	m := &Mosquitto{Address: FreeAddress(), configFile: filepath.Join(dir, "mosquitto.conf")}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	// Only where needed: with it, Mosquitto 2.0.20 queues nothing for a client that is away.
	perListener := slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, "listener ") })
	text := fmt.Sprintf("per_listener_settings %t\nuser %s\npersistence_location %s/\n%s\nallow_anonymous true\n%s\n",
		perListener, me.Username, dir, Listener(m.Address), strings.Join(settings, "\n"))
	return m, os.WriteFile(m.configFile, []byte(text), 0o600)
}

// Listener returns the line of mosquitto.conf that opens the address.
func Listener(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return "listener " + port + " " + host
}

// Start starts the broker, again if it has been stopped, and waits until it listens.
func (m *Mosquitto) Start() error {
	program, err := FindMosquitto()
	if err != nil {
		return err
	}
	if m.Process, err = Start(exec.Command(program, "-c", m.configFile)); err != nil {
		return err
	}
	return m.AwaitPort(m.Address)
}
