package mqttio

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socketAlarm waits for a socket to be readable, or for a short time. It is an epoll
// set of the socket and a kernel timer, which takes one wake-up; a read deadline
// takes three, as Go's poller counts in whole milliseconds and its monitor thread
// wakes for timers too.
type socketAlarm struct {
	set, timer *os.File
	rawSet     syscall.RawConn
	timerFD    uintptr
}

// isSocket marks the socket's events.
const isSocket = 1

func newSocketAlarm(socket syscall.RawConn) (*socketAlarm, error) {
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	a := &socketAlarm{timer: os.NewFile(uintptr(timer), "timer"), timerFD: uintptr(timer)}
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, a.timer.Close())
	}
	// Go polls a file that does not block.
	problems := []error{unix.SetNonblock(set, true), unix.EpollCtl(set, unix.EPOLL_CTL_ADD, timer, &unix.EpollEvent{Events: unix.EPOLLIN})}
	err = socket.Control(func(fd uintptr) {
		problems = append(problems, unix.EpollCtl(set, unix.EPOLL_CTL_ADD, int(fd), &unix.EpollEvent{Events: unix.EPOLLIN, Fd: isSocket}))
	})
	problems = append(problems, err)
	a.set = os.NewFile(uintptr(set), "alarm")
	a.rawSet, err = a.set.SyscallConn()
	if err := errors.Join(append(problems, err)...); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// wait reports whether the socket became readable in time. It ends at once after close.
func (a *socketAlarm) wait(patience time.Duration) (readable bool) {
	armed := false
	_ = a.rawSet.Read(func(set uintptr) (done bool) {
		if !armed { // this also clears the last expiry
			armed = true
			timeout := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(patience))}
			if _, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, a.timerFD, 0, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0); errno != 0 {
				return true
			}
		}
		var events [2]unix.EpollEvent
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, set, uintptr(unsafe.Pointer(&events)), uintptr(len(events)), 0, 0, 0)
		readable = slices.ContainsFunc(events[:], func(e unix.EpollEvent) bool { return e.Fd == isSocket })
		return n > 0 || errno != 0
	})
	return readable
}

// close closes the set first, which waits for a wait that is using the timer.
func (a *socketAlarm) close() {
	_ = a.set.Close()
	_ = a.timer.Close()
}
