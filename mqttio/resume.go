package mqttio

import (
	"context"
	"slices"
)

// AwaitsReceipts reports whether a connection waits for Resume, and names its session.
func (in *Inbox) AwaitsReceipts() (session string, waits bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.joining == nil {
		return "", false
	}
	return in.joining.session, true
}

// Resume lets a connection log in. Receipts are the latest of that session's last connection,
// oldest first. They serve once, so their stored copy must be gone by now.
func (in *Inbox) Resume(receipts []Receipt) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if l := in.joining; l != nil {
		l.redelivery.earlier = receipts
		in.switchTo(l)
	}
}

func (in *Inbox) switchTo(l *link) {
	if l.number = in.link.number + 1; l.session != in.link.session {
		in.sessionSince = l.number
	}
	in.link, in.joining, in.loggingIn = l, nil, true
	close(l.resumed)
}

// beginLogin waits for Resume, if the session is persistent. An endLogin must follow.
func (in *Inbox) beginLogin(ctx context.Context, l *link) error {
	in.mutex.Lock()
	if in.joining = l; !l.persistent {
		in.switchTo(l)
	}
	in.mutex.Unlock()
	in.notify()
	select {
	case <-l.resumed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// resumeSession drops the untaken messages that the broker is about to send again.
func (in *Inbox) resumeSession(present bool) {
	if !present {
		in.sessionSince = in.link.number
		return
	}
	in.resentBefore = in.link.number
	waiting := slices.Clone(in.waiting[in.next:])
	kept := slices.DeleteFunc(waiting, func(d Delivery) bool { return in.comesAgain(&d) })
	in.unsettled.Add(int64(len(kept) - len(waiting)))
	in.waiting, in.next, in.bytes = nil, 0, 0
	in.keep(kept)
}

func (in *Inbox) endLogin() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.joining, in.loggingIn = nil, false
	in.notify()
}
