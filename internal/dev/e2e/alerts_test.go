package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

const alertRules, alertTests = "../../../deploy/alerts.yml", "../../../deploy/alerts_test.yml"

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	promtool, err := exec.LookPath("promtool")
	testbed.SkipIfMissing(t, err)
	for _, path := range []string{alertRules, alertTests} {
		_, err := os.Stat(path) // so that go test does not reuse a result after the file has changed
		check(t, err)
	}
	for _, args := range [][]string{{"check", "rules", alertRules}, {"test", "rules", alertTests}} {
		if output, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, output)
		}
	}
}

func TestTheAlertRulesNameOnlySeriesThatWeirServes(t *testing.T) {
	t.Parallel()
	w, here := startWithUplink(t, func(testbed.Message) testbed.Verdict { return testbed.Verdict{Code: notAuthorized} })
	config, err := os.ReadFile(filepath.Join(w.dir, "config.yaml"))
	check(t, err)
	w.reload("output_broker.budget: 1000GB/3650d\n" + string(config))
	here.say("in/a 1")
	w.awaitMetric(`outbox_refused{broker="output_broker",reason="not authorized`, 1)
	_, served := testbed.Get(w.http, "/metrics")
	rules, err := os.ReadFile(alertRules)
	check(t, err)

	selectors := regexp.MustCompile(`\b((?:weir|process)_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(string(rules), -1)
	if len(selectors) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, selector := range selectors {
		name, label := selector[1], strings.Replace(selector[2], "!=", "=", 1)
		if !regexp.MustCompile(`(?m)^` + name + `[{ ].*` + regexp.QuoteMeta(label)).MatchString(served) {
			t.Errorf("Weir does not serve %s", selector[0])
		}
	}
}
