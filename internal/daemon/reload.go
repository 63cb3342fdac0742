package daemon

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
)

// groupsPerRecord bounds a record while changed pipelines release what they hold.
const groupsPerRecord = 4096

func (d *daemon) reload() {
	cfg, err := d.options.Load()
	if err == nil {
		d.keepFixedSettings(cfg)
		if old, next := &d.config.Broker, &cfg.Broker; *old != *next {
			d.dropSubscriber(cfg.State.Enabled && old.Address == next.Address && old.ClientID == next.ClientID)
		}
		err = d.configure(cfg)
	}
	if d.reloadFailed = err != nil; err == nil {
		d.log.Info("reloaded", zap.Int("pipelines", len(cfg.Pipelines)))
		return
	}
	for problem := range strings.Lines(err.Error()) {
		d.log.Error("the reload is refused, and the old configuration stays in force", zap.String("problem", strings.TrimSpace(problem)))
	}
	if d.subscriber == nil {
		d.connect(d.clock.Now())
	}
}

// keepFixedSettings undoes the changes that only a restart can make.
func (d *daemon) keepFixedSettings(cfg *config.Config) {
	keep(d.log, "state.enabled", &cfg.State.Enabled, d.config.State.Enabled)
	keep(d.log, "state.dir", &cfg.State.Dir, d.config.State.Dir)
	keep(d.log, "http.listen", &cfg.HTTPListen, d.config.HTTPListen)
	keep(d.log, "log.format", &cfg.Log.JSON, d.config.Log.JSON)
}

func keep[T comparable](log *zap.Logger, key string, setting *T, inForce T) {
	if *setting != inForce {
		log.Warn("this setting changes only at a restart", zap.String("key", key))
		*setting = inForce
	}
}

// configure puts cfg in force. On an error nothing has changed.
func (d *daemon) configure(cfg *config.Config) error {
	now, released := d.clock.Now(), 0
	d.config = cfg // what is released goes to the brokers now configured
	d.engine.Configure(now, cfg.Plan(), func() {
		d.dispatch(now, d.engine.Effects())
		if released++; released%groupsPerRecord == 0 {
			d.commit(now, store.Pressing)
		}
	})
	d.dispatch(now, d.engine.Effects())
	d.level.SetLevel(cfg.Log.Level)
	d.inbox.SetPayloadLimit(cfg.Limits.Payload)
	d.loaded = time.Now()
	clear(d.notices)
	for _, warning := range cfg.Warnings(now.Wall()) {
		d.log.Warn("the configuration may not do what is meant", zap.Stringer("warning", warning))
	}
	d.connect(now)
	return nil
}
