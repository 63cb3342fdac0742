// Package config turns a YAML file and the environment into validated settings
// and pipelines. It reports every problem at once, each with its file and line.
package config

import (
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap/zapcore"
	"go.yaml.in/yaml/v3"

	"weir/budget"
	"weir/message"
	"weir/message/form"
	"weir/processor"
)

// maxFileSize is far above any real configuration; it stops a capture passed by mistake.
const maxFileSize = 4 << 20

// Config is a valid configuration.
type Config struct {
	Broker Broker
	// OutputBroker is nil when to publishes on Broker.
	OutputBroker *Broker
	// Budget is nil unless OutputBroker has one.
	Budget *budget.Terms
	// Statuses has the status key of each side.
	Statuses [len(message.Sides)]Status
	State    State
	// Zone is the top-level timezone.
	Zone *time.Location
	// HTTPListen is empty when HTTP is off.
	HTTPListen string
	Log        Log
	Limits     Limits
	Pipelines  []processor.Spec

	doc *form.Document
}

// State says where and how the daemon stores its state.
type State struct {
	Enabled bool
	Dir     string
	// Sync is zero to sync before every acknowledgement.
	Sync time.Duration
}

// Log configures the daemon's log.
type Log struct {
	Level zapcore.Level
	JSON  bool
}

// Limits bound memory. Groups counts per pipeline; the others are bytes.
type Limits struct {
	Payload, Groups, Held, Outbox int64
}

// Problems is everything wrong with a configuration.
type Problems = form.Problems

// Load reads the file at path, the environment, and the password and TLS files
// that they name. A bad configuration gives Problems.
func Load(path string) (*Config, error) { return load(path, access{environment: true, secrets: true}) }

// LoadOffline is Load for work without a broker: it opens no password or TLS file.
func LoadOffline(path string) (*Config, error) { return load(path, access{environment: true}) }

// Parse reads text as if it stood at path. It looks at no file and no environment.
func Parse(path string, text []byte) (*Config, error) { return parse(path, text, access{}) }

// BrokerAt returns the broker at a URL. Its other settings are the environment's, or the defaults.
func BrokerAt(url string) (Broker, error) {
	doc := &form.Document{File: "--url"}
	settings := newSettings(form.Node{Doc: doc, YAML: &yaml.Node{Kind: yaml.MappingNode}}, access{environment: true, secrets: true})
	settings.layers.Set("broker.url", url)
	broker := settings.broker("broker.")
	if problems := doc.Problems(); len(problems) > 0 {
		return Broker{}, problems
	}
	return broker, nil
}

// access says what counts beside a configuration's text: WEIR_ variables, and password and TLS files.
type access struct{ environment, secrets bool }

func load(path string, reads access) (*Config, error) {
	text, err := readLimited(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return parse(path, text, reads)
}

func parse(path string, text []byte, reads access) (*Config, error) {
	doc := &form.Document{File: path}
	root, ok := doc.Parse(text)
	if !ok {
		return nil, doc.Problems()
	}
	settings := newSettings(root, reads)
	cfg := settings.config()
	pipelines := readPipelines(settings.pipelines, cfg)
	if doc.Whole() {
		checkLoops(pipelines, cfg.Topology()) // first, since it takes no account of fallback
		for _, side := range message.Sides {
			settings.checkStatus(cfg, side, pipelines)
			checkShares(takingFrom(side, pipelines))
			settleOverlaps(takingFrom(side, pipelines), cfg.Topology())
		}
	}
	if problems := doc.Problems(); len(problems) > 0 {
		return nil, problems
	}
	for _, located := range pipelines {
		cfg.Pipelines = append(cfg.Pipelines, located.Spec)
	}
	cfg.doc = doc
	return cfg, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

// Plan returns what the engine needs of the configuration.
func (c *Config) Plan() processor.Plan {
	limits := processor.Limits{Payload: c.Limits.Payload, Groups: c.Limits.Groups, Held: c.Limits.Held}
	return processor.Plan{Pipelines: c.Pipelines, Limits: limits, Zone: c.Zone, Topology: c.Topology()}
}

// Topology says how the brokers stand to each other.
func (c *Config) Topology() processor.Topology {
	return processor.Topology{HasOutputBroker: c.OutputBroker != nil, OneBroker: c.OutputBroker != nil && sameBroker(c.OutputBroker, &c.Broker)}
}

// BrokerOn returns nil for a side that is not configured.
func (c *Config) BrokerOn(side message.Side) *Broker {
	if side == message.OutputBroker {
		return c.OutputBroker
	}
	return &c.Broker
}

// Warnings returns what is allowed but probably not meant, as of now.
func (c *Config) Warnings(now time.Time) []form.Problem { return c.doc.Warnings(now) }
