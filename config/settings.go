package config

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/viper"
	"go.uber.org/zap/zapcore"
	"go.yaml.in/yaml/v3"

	"weir/message"
	"weir/message/form"
)

// defaults holds every key outside pipelines. An empty default is none.
var defaults = func() map[string]string {
	keys := map[string]string{
		"timezone":       "Local",
		"state.dir":      "weir-state",
		"state.sync":     "always",
		"state.enabled":  "true",
		"http.listen":    "127.0.0.1:9347",
		"log.level":      "info",
		"log.format":     "console",
		"limits.payload": "1MiB",
		"limits.groups":  "1000000",
		"limits.held":    "",
		"limits.outbox":  "256MiB",
	}
	for key, value := range brokerDefaults {
		keys["broker."+key], keys["output_broker."+key] = value, value
	}
	for _, key := range budgetKeys {
		keys["output_broker."+key] = ""
	}
	return keys
}()

// settings layers the environment over the file over the defaults. Viper is given
// text only, since it would read 30 as 30ns and the password 0123 as 83.
type settings struct {
	root      form.Node
	reads     access
	layers    *viper.Viper
	inFile    map[string]form.Node
	pipelines form.Node
}

func newSettings(root form.Node, reads access) *settings {
	s := &settings{
		root:      root,
		reads:     reads,
		layers:    viper.New(),
		inFile:    map[string]form.Node{},
		pipelines: form.Node{Doc: root.Doc, Path: "pipelines", Line: root.Line},
	}
	for key, value := range defaults {
		if reads.environment {
			s.layers.MustBindEnv(key, variableFor(key), variableFor(shortFormOf(key)))
		}
		if value != "" {
			s.layers.SetDefault(key, value)
		}
	}
	if reads.environment && isStatelessIn(systemDir, root.Doc.File) {
		s.layers.SetDefault("state.dir", systemStateDir)
	}
	s.collect(root, "")
	for key, value := range s.inFile {
		if s.overridden(key) {
			continue
		}
		if text, ok := settingText(key, value); ok {
			if err := s.layers.MergeConfigMap(map[string]any{key: text}); err != nil {
				value.Fail("%v", err)
			}
		}
	}
	return s
}

func variableFor(key string) string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// shortFormOf returns the key that stands for this one if it is given a single value, or else the key itself.
func shortFormOf(key string) string { return strings.TrimSuffix(key, ".topic") }

func (s *settings) overridden(key string) bool {
	return s.reads.environment && os.Getenv(variableFor(key))+os.Getenv(variableFor(shortFormOf(key))) != ""
}

// settingText joins the one setting that may be a list as the environment would hold it.
func settingText(key string, value form.Node) (string, bool) {
	if !strings.HasSuffix(key, ".alpn") {
		return value.Text()
	}
	return strings.Join(form.ParsedEach(value.SomeItems(), func(s string) (string, error) { return s, nil }), ","), true
}

// collect files the values under section by their dotted keys.
func (s *settings) collect(section form.Node, prefix string) {
	previous := ""
	for _, e := range section.Entries() {
		key := prefix + e.Key
		if _, hasShortForm := defaults[key+".topic"]; hasShortForm && !e.Is(yaml.MappingNode) {
			key += ".topic"
		}
		_, isSetting := defaults[key]
		_, repeated := s.inFile[key]
		below := keysUnder(key + ".")
		switch {
		case key == "pipelines":
			s.pipelines = e.Node
		case repeated:
			e.Fail("this key is already set on line %d; write each key once", s.inFile[key].Line)
		case isSetting:
			e.Variable = variableFor(key)
			s.inFile[key] = e.Node
		case len(below) > 0 && e.Is(yaml.MappingNode):
			s.collect(e.Node, key+".")
		case len(below) > 0:
			e.Mapping(below...)
		case e.Key == "max_scale":
			e.Fail("this is a key of a pipeline; move it there")
		case slices.Contains(budgetKeys, e.Key):
			e.Fail("only output_broker takes a budget; put the broker on the paid link there, and this key with it")
		case strings.Contains(e.Key, "password:") || strings.HasPrefix(e.Key, "password "),
			strings.HasSuffix(previous, "password") && section.YAML.Style&yaml.FlowStyle != 0:
			// The supposed key may be part of the password.
			e.Path = section.PathTo("password")
			e.Fail("an unknown key follows; put a space after the colon, and quote the value")
		default:
			e.Fail("%s", form.UnknownKey(e.Key, keysUnder(prefix)))
		}
		if isSetting {
			previous = key
		}
	}
}

// keysUnder returns the keys that may directly follow a dotted prefix.
func keysUnder(prefix string) []string {
	keys := map[string]bool{}
	if prefix == "" {
		keys["pipelines"] = true
	}
	for key := range defaults {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			next, _, _ := strings.Cut(rest, ".")
			keys[next] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// get returns the value in force, placed where it came from.
func (s *settings) get(key string) form.Node {
	n := form.Node{Doc: s.root.Doc, Path: key, Line: s.root.Line, Variable: variableFor(key), FromEnv: s.overridden(key)}
	if inFile, ok := s.inFile[key]; ok {
		n.Line = inFile.Line
	}
	if s.layers.IsSet(key) {
		n.YAML = &yaml.Node{Kind: yaml.ScalarNode, Value: s.layers.GetString(key)}
	}
	return n
}

// given reports whether the file or the environment sets any key under prefix.
func (s *settings) given(prefix string) bool {
	for key := range defaults {
		if _, inFile := s.inFile[key]; strings.HasPrefix(key, prefix) && (inFile || s.overridden(key)) {
			return true
		}
	}
	return false
}

func (s *settings) config() *Config {
	const maxPayload, maxBytes = 255 << 20, 1 << 40
	s.root.Doc.Zone = s.get("timezone").Zone()
	cfg := &Config{
		Broker: s.broker("broker."),
		State: State{
			Enabled: s.get("state.enabled").Boolean(),
			Dir:     s.get("state.dir").File(),
			Sync:    form.Parsed(s.get("state.sync"), parseSync),
		},
		HTTPListen: form.Parsed(s.get("http.listen"), parseListen),
		Log:        Log{JSON: s.get("log.format").Word("console", "json") == "json"},
		Limits: Limits{
			Payload: s.get("limits.payload").Size(maxPayload),
			Groups:  s.get("limits.groups").Integer(1, 1e9, 0),
			Held:    s.get("limits.held").Size(maxBytes),
			Outbox:  s.get("limits.outbox").Size(maxBytes),
		},
	}
	if cfg.Limits.Held == 0 {
		cfg.Limits.Held = defaultHeld(os.DirFS("/"))
	}
	cfg.Zone = s.root.Doc.Zone.Location
	cfg.Log.Level, _ = zapcore.ParseLevel(s.get("log.level").Word("info", "debug", "warn", "warning", "error"))
	cfg.Statuses[message.Broker] = s.status("broker.")
	if s.given("output_broker.") {
		cfg.Statuses[message.OutputBroker] = s.status("output_broker.")
		output := s.broker("output_broker.")
		cfg.OutputBroker = &output
		cfg.Budget = s.budget(cfg)
		if id := cfg.Broker.ClientID; id != "" && cfg.Topology().OneBroker && (output.ClientID == id || output.ClientID == id+"-out") {
			s.get("output_broker.client_id").Fail("broker already connects there with this id; write another")
		}
	}
	return cfg
}

func parseSync(text string) (time.Duration, error) {
	if strings.EqualFold(text, "always") {
		return 0, nil
	}
	d, err := form.ParsePositiveDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or always", err)
	}
	return d, nil
}

func parseListen(text string) (string, error) {
	if strings.EqualFold(text, "off") || strings.EqualFold(text, "false") {
		return "", nil
	}
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is no address; write HOST:PORT, such as 127.0.0.1:9347, or off", text)
	}
	return text, nil
}
