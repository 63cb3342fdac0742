package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"weir/message/clock"
)

// ErrNewer stops a start, and leaves the files as they are.
var ErrNewer = errors.New("was written by a newer Weir")

// Open returns a store on disk. It restores what is there into a new state and evidence,
// and migrates an older format.
//
// Damage does not fail it: TakeDamage tells of that. Nor does a full disk, on which
// Sync fails until Tidy has found room.
func Open(options Options) (*Store, error) {
	s, disk := InMemory(), options.Disk
	s.state, s.evidence, s.wall, s.sizes = options.State, options.Evidence, options.Wall, cmp.Or(options.Sizes, usualSizes)
	s.disk, s.bookmark.disk, s.opened = disk, disk, clock.At(s.wall()).Steady
	s.log = &logFile{disk: disk, name: logName, reserve: s.reserve}
	if err := (&loader{Store: s}).load(); err != nil {
		s.closeFiles()
		if errors.Is(err, ErrNewer) {
			return nil, fmt.Errorf("%s %w; upgrade Weir, or move the state directory aside to start without what it holds", disk.Path(logName), err)
		}
		return nil, fmt.Errorf("cannot open the state: %w", err)
	}
	_ = s.rewriteLog(s.Saved) // Sync repeats the error
	_ = s.Sync()
	return s, nil
}

// loader fills a store from its directory.
type loader struct {
	*Store
	names []string
	// noRoom says that output must stay in memory.
	noRoom bool
	// parked counts each lane's parked messages, as of the last commit.
	parked [laneCount]int
}

func (l *loader) load() (err error) {
	if l.names, err = l.disk.Names(); err != nil {
		return err
	}
	if l.log.file, err = l.disk.Open(logName); err != nil {
		return err
	}
	log := replay{file: salvage{l.log.file}, padding: string(padByte), apply: l.restore}
	if log.size, err = l.log.file.Size(); err != nil {
		return err
	}
	version, err := readHeader(&log)
	if err != nil {
		return err
	}
	if err := cmp.Or(l.disk.Remove(compactingName), l.disk.Remove(fillingName), l.loadBookmark(&log, version)); err != nil {
		return err
	}
	l.loadSegments()
	if err := log.run(); err != nil {
		return err
	}
	// The bookmark is later than the log, which must first say which topics are parked.
	for lane, o := range l.outboxes {
		o.restoreBounds(span{l.bookmark.heads[lane], l.bookmark.tails[lane]})
		if err := o.indexParked(); err != nil {
			return err
		}
	}
	if version == 1 {
		l.session.Uplink = l.outboxes[Output].tail > l.outboxes[Output].head // format 1 did not say
	}
	if whole := l.reportLoss(&log); !whole || version != formatVersion {
		l.log.synced, l.log.sealed = log.size, errSealed
		return nil
	}
	// After kill -9, what was just read may not be durable yet.
	l.log.synced, l.log.nameUnsynced = log.committed, true
	return l.log.file.Truncate(log.committed)
}

// readHeader returns the log's format, or zero if it has no header yet or a damaged one.
func readHeader(log *replay) (version int, err error) {
	const longestHeader = 32
	data, err := io.ReadAll(io.NewSectionReader(log.file, 0, min(log.size, longestHeader)))
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(string(data), "\n")
	number, hasMagic := strings.CutPrefix(line, magic)
	version, _ = strconv.Atoi(number)
	switch {
	case hasMagic && version > formatVersion:
		return 0, fmt.Errorf("%w (format version %d; this one reads up to %d)", ErrNewer, version, formatVersion)
	case version > 0 && strings.HasPrefix(string(data), fmt.Sprintln(magic+strconv.Itoa(version))):
		return version, nil
	case len(data) > len(format1Header) || !strings.HasPrefix(format1Header, strings.TrimRight(string(data), "\x00")):
		log.damaged += int64(min(len(data), len(logHeader))) // only format 1 could leave half a header
	}
	return 0, nil
}

func (l *loader) loadBookmark(log *replay, version int) error {
	good, err := l.bookmark.read()
	if err != nil {
		return err
	}
	log.synced, log.unsure = int64(l.bookmark.synced), !good
	switch {
	case version == 1:
		if log.synced > 0 {
			l.bookmark.marks = marks{} // it is of the log that a backup has replaced
		}
		log.synced, log.unsure, log.padding = 0, true, "\x00"
	case good:
		log.padding += "\x00" // a power cut can leave a file longer than what was written
	case version > 1:
		size, err := l.bookmark.file.Size()
		if err != nil {
			return err
		}
		l.report(Damage{File: l.disk.Path(bookmarkName), Bytes: size, loss: "it holds no messages, but some may be published again, and a budget starts anew"},
			copyName(bookmarkName, l.names), io.NewSectionReader(salvage{l.bookmark.file}, 0, size))
	}
	return nil
}

func (l *loader) loadSegments() {
	var segments []*segment
	for _, name := range l.names {
		if s, ok := parseSegmentName(name); ok {
			segments = append(segments, &s)
		}
	}
	slices.SortFunc(segments, func(a, b *segment) int { return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.bytes, b.bytes)) })
	for _, s := range segments {
		if o := l.outboxes[s.lane]; len(o.segments) > 0 && o.segments[len(o.segments)-1].span == s.span {
			o.drained = append(o.drained, s) // a crash has left it beside its thinned copy
		} else {
			o.file(s)
		}
	}
}
