// Weir sits beside an MQTT broker and thins noisy telemetry.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata"

	"weir/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Process{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, CatchSignals: catchSignals, Restart: restart}))
}

func restart() {
	if program, err := os.Executable(); err == nil {
		_ = syscall.Exec(program, os.Args, os.Environ())
	}
}

func catchSignals() (stopping context.Context, reloads <-chan os.Signal) {
	stopping, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(stopping, release) // a second signal ends the process at once
	signal.Ignore(syscall.SIGPIPE)       // a log reader that goes away does not
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return stopping, hangups
}
