package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Log collects text. It is safe for concurrent use.
type Log struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *Log) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// Process is a running child whose output goes to Log.
type Process struct {
	Log     Log
	command *exec.Cmd
	exited  chan struct{}
}

// Start starts the command.
func Start(command *exec.Cmd) (*Process, error) {
	p := &Process{command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = &p.Log, &p.Log
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // see Wait
	}()
	return p, nil
}

// ID returns the process id.
func (p *Process) ID() int { return p.command.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Wait returns the exit status, or -1 for a process that had to be killed.
func (p *Process) Wait() int {
	giveUp := time.AfterFunc(Patience, func() { p.Signal(os.Kill) })
	defer giveUp.Stop()
	<-p.exited
	return p.command.ProcessState.ExitCode()
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Until reports whether the condition, which is about another process, comes true within Patience.
func Until(condition func() bool) bool {
	const pollInterval = 5 * time.Millisecond
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if condition() {
			return true
		}
	}
	return false
}

// AwaitPort waits until the process listens at the address.
func (p *Process) AwaitPort(address string) error {
	listening := false
	Until(func() bool {
		conn, err := net.Dial("tcp", address)
		listening = err == nil && conn.Close() == nil
		return listening || p.Exited()
	})
	if !listening {
		p.Kill()
		return fmt.Errorf("%s does not listen on %s:\n%s", p.command.Path, address, &p.Log)
	}
	return nil
}

// BuildWeir builds the module's binary into dir. The working directory must be inside the module.
func BuildWeir(dir string, flags ...string) (path string, err error) {
	path = filepath.Join(dir, "weir")
	args := append(append([]string{"build", "-o", path}, flags...), "weir")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	return path, nil
}
