package daemon

import (
	"io"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"weir/message/clock"
	"weir/message/ref"
	"weir/processor"
)

// The same notice is logged noticeBurst times at most in each noticePeriod.
const (
	noticeBurst  = 5
	noticePeriod = time.Minute
)

// newLogger escapes fields in both formats, so text from outside goes in fields only.
func newLogger(out io.Writer, level zap.AtomicLevel, asJSON bool) *zap.Logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "msg",
		EncodeTime: zapcore.ISO8601TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder, ConsoleSeparator: "  ",
	}
	encoder := zapcore.NewConsoleEncoder(format)
	if asJSON {
		encoder = zapcore.NewJSONEncoder(format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level))
}

func topicField(name string) zap.Field {
	const maxLength = 256
	if len(name) > maxLength {
		name = name[:maxLength] + "…"
	}
	return zap.String("topic", name)
}

// notice is a kind of log line that a flood of messages could repeat without end.
type notice struct {
	text, pipeline, limit string
	cause                 *ref.Cause
}

type allowance struct {
	since              clock.Steady
	logged, suppressed int
}

// notices limits the rate of each notice.
type notices map[notice]*allowance

// admit returns a logger for the notice, or nil if it is to be left out.
func (ns notices) admit(log *zap.Logger, now clock.Steady, n notice) *zap.Logger {
	a := ns[n]
	if a == nil {
		a = &allowance{since: now}
		ns[n] = a
	}
	if now.Sub(a.since) >= noticePeriod {
		a.since, a.logged = now, 0
	}
	if a.logged >= noticeBurst {
		a.suppressed++
		return nil
	}
	if a.logged++; n.pipeline != "" {
		log = log.With(zap.String("pipeline", n.pipeline))
	}
	if a.suppressed > 0 {
		log, a.suppressed = log.With(zap.Int("not_logged_before", a.suppressed)), 0
	}
	return log
}

func (ns notices) warn(log *zap.Logger, now clock.Steady, n notice, fields ...zap.Field) {
	if log = ns.admit(log, now, n); log != nil {
		log.Warn(n.text, fields...)
	}
}

func (ns notices) info(log *zap.Logger, now clock.Steady, n notice) {
	if log = ns.admit(log, now, n); log != nil {
		log.Info(n.text)
	}
}

// report logs an effect that publishes nothing.
func (ns notices) report(log *zap.Logger, now clock.Steady, effect *processor.Effect) {
	n := notice{pipeline: effect.Pipeline, limit: effect.Reason, cause: effect.Fault.Cause}
	switch effect.Kind {
	case processor.Failed:
		n.text = "cannot read a message"
		if log = ns.admit(log, now, n); log != nil {
			log.Warn(n.text, topicField(effect.Topic), zap.Stringer("cause", effect.Fault), zap.Stringer("reason", n.cause))
		}
	case processor.UnknownControl:
		n.text = "a gate's control message says neither open (true, on, 1) nor closed (false, off, 0); the gate stays as it is"
		ns.warn(log, now, n, topicField(effect.Topic))
	case processor.ReleasedEarly:
		n.text = "a limit is reached, so groups are released early: thinning is weaker, and nothing is lost"
		ns.warn(log, now, n, zap.String("limit", n.limit))
	default:
	}
}
