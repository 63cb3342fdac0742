package testbed

import (
	"io"
	"time"
)

// Shape slows each direction of a link. The zero value does not.
type Shape struct{ Delay time.Duration }

type parcel struct {
	data []byte
	due  time.Time
}

// carry copies until either end fails.
func (s Shape) carry(to io.Writer, from io.Reader) {
	if s == (Shape{}) {
		_, _ = io.Copy(to, from)
		return
	}
	const maxUnderWay = 1024
	underWay := make(chan parcel, maxUnderWay)
	go s.take(from, underWay)
	var err error
	for p := range underWay {
		if err == nil {
			time.Sleep(time.Until(p.due))
			_, err = to.Write(p.data)
		}
	}
}

func (s Shape) take(from io.Reader, underWay chan<- parcel) {
	defer close(underWay)
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		underWay <- parcel{append([]byte(nil), buffer[:n]...), time.Now().Add(s.Delay)}
	}
}
