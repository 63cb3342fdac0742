package cli

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// slackenTimers lets the kernel run the process's timers up to a millisecond late.
//
// Around each disk sync, Go's monitor thread naps in steps of 20 µs, which costs a busy
// daemon a sixth of its CPU. That thread is there before main, and only inherits its
// slack, so the process starts again. If it cannot, it runs on as it is.
func slackenTimers(restart func()) {
	const slack = time.Millisecond
	isSlack := func() bool {
		nanoseconds, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
		return time.Duration(nanoseconds) >= slack
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if restart == nil || isSlack() {
		return
	}
	// A real-time process ignores this without an error, and would start again for ever.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
	if isSlack() {
		restart()
	}
}
