package cli

import (
	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"weir/config"
	"weir/internal/daemon"
	"weir/internal/daemon/admin"
)

func runCommand(p Process) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long:  "Run the daemon. SIGHUP reloads the configuration; SIGTERM or Ctrl-C stops it cleanly.",
		Args:  cobra.NoArgs,
		RunE: failsWith(func([]string) error {
			slackenTimers(p.Restart)
			stopping, reloads := p.CatchSignals()
			useOneThread()
			tuneCollector()
			load := func() (*config.Config, error) { return config.Load(path) }
			cfg, err := load()
			if err != nil {
				return err
			}
			return daemon.Run(stopping, cfg, daemon.Options{
				Version: version(), Log: p.Err, Load: load, Reloads: reloads,
				// Brokers are not waited for: one that is down must not fail the service's start.
				Started: func(string, admin.Source) { _, _ = systemd.SdNotify(false, systemd.SdNotifyReady) },
			})
		}),
	}
	configFlag(command, &path)
	return command
}
