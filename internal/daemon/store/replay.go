package store

import (
	"bytes"
	"io"
	"slices"
)

// replay reads a log, applies its commits, and tells a torn end from damage.
//
// A crash can spoil only what was not yet synced. So bytes that cannot be read are damage
// if the bookmark or a later record says that they had been, or if there is no
// bookmark to ask. Damage costs only the records that it touches.
type replay struct {
	file io.ReaderAt
	size int64
	// synced is how much of the log is known to have been durable.
	synced int64
	// unsure says that there is no bookmark.
	unsure bool
	// padding holds the bytes that may follow the last record.
	padding string
	apply   func(*record) error

	// content is where the file ends without its padding.
	content int64
	// committed is where the last commit ends.
	committed int64
	// damaged and torn count bytes, and unsureEnd says that the last damaged ones may be only torn.
	damaged, torn int64
	unsureEnd     bool
	// pending holds the records that count only if their commit follows.
	pending []record
}

func (r *replay) run() (err error) {
	if r.content, err = r.endOfContent(); err != nil {
		return err
	}
	good := min(int64(len(logHeader)), r.size)
	r.committed = good
	records := newScanner(r.file, good, r.content, r.size)
	for records.scan() {
		next := &records.record
		if next.offset > good {
			if isDamage, err := r.wasSynced(good); err != nil {
				return err
			} else if !isDamage {
				break
			}
			r.noteDamage(next.offset - good)
		}
		r.take(next)
		good = next.end()
	}
	r.judgeEnd(good)
	return records.err
}

func (r *replay) take(next *record) {
	commits := next.format1 || next.body[0] == recordCommit
	if !commits && next.end() > r.synced {
		r.pending = append(r.pending, record{next.frame, next.offset, slices.Clone(next.body)})
		return
	}
	r.applyPending()
	r.applyOne(next)
	r.committed = next.end()
}

func (r *replay) applyOne(next *record) {
	if r.apply(next) != nil {
		r.damaged += next.end() - next.offset
	}
}

func (r *replay) applyPending() {
	for i := range r.pending {
		r.applyOne(&r.pending[i])
	}
	r.pending = nil
}

// noteDamage lets the pending records count, since their commit may be among the damaged bytes.
func (r *replay) noteDamage(bytes int64) {
	r.applyPending()
	r.damaged += bytes
}

// wasSynced reports whether the byte at offset must be taken to have been durable.
func (r *replay) wasSynced(offset int64) (bool, error) {
	if r.unsure || offset < r.synced {
		return true, nil
	}
	later := newScanner(r.file, offset, r.content, r.size)
	for later.scan() {
		if later.record.afterSync {
			r.synced = later.record.offset
			return true, nil
		}
	}
	return false, later.err
}

// judgeEnd accounts for what follows the last good record.
func (r *replay) judgeEnd(good int64) {
	end := max(good, r.content)
	switch {
	case good < r.synced:
		r.noteDamage(r.synced - good)
	case end > good && r.unsure:
		r.noteDamage(end - good)
		r.unsureEnd = true
	case r.damaged == 0:
		r.torn = end - r.committed
	}
}

func (r *replay) endOfContent() (int64, error) {
	page := make([]byte, pageSize)
	for end := r.size; end > 0; end -= pageSize {
		at := max(0, end-pageSize)
		if _, err := r.file.ReadAt(page[:end-at], at); err != nil {
			return 0, err
		}
		if content := bytes.TrimRight(page[:end-at], r.padding); len(content) > 0 {
			return at + int64(len(content)), nil
		}
	}
	return 0, nil
}
