package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast keeps a small heap from being collected many times a second. It is never
// touched, so it takes no real memory.
var ballast []byte //nolint:unused // it only needs to be reachable

// tuneCollector keeps a large heap close to what is live. A user's GOGC wins.
func tuneCollector() {
	const gcPercent, ballastSize = 10, 36 << 20
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
		ballast = make([]byte, ballastSize)
	}
}

// useOneThread suits the daemon: a message passes through several goroutines, and
// waking a second thread for each hop costs more than the work. A user's GOMAXPROCS wins.
func useOneThread() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}
