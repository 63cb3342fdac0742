//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"weir/internal/dev/testbed"
)

// Mosquitto keeps a message at QoS 0 that it fails to write, and sends it when the session resumes, however late that is.
func TestAnActionThatTheBrokerFailedToWriteDoesNotRunAfterTheCut(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := newBridge(t, access{version: version})
		m, err := testbed.NewMosquitto(t.TempDir())
		check(t, err)
		check(t, m.Start())
		t.Cleanup(m.Kill)
		b.far = shore{&broker{address: m.Address}, t, newProxy(t, m.Address), m.Address}
		b.runCloud()
		site, cloud := b.near.join("plant/#"), b.far.join()
		cloud.say("sites/7/do/pump/vent early")
		site.expect("plant/pump/do/vent early")

		// The broker wakes to the command and the cut at once.
		m.Signal(syscall.SIGSTOP)
		var status syscall.WaitStatus
		_, err = syscall.Wait4(m.ID(), &status, syscall.WUNTRACED, nil)
		check(t, err)
		cloud.Send(testbed.Message{Topic: "sites/7/do/pump/vent", Payload: "late", QoS: 1})
		check(t, cloud.Flush())
		b.cut(b.far)
		m.Signal(syscall.SIGCONT)
		check(t, cloud.Wait())

		b.mend(b.far)
		cloud.say("sites/7/do/pump/vent now")
		site.expect("plant/pump/do/vent now")
	})
}
