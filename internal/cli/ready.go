package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/config"
)

func readyCommand(p Process) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "ready",
		Short: "Ask the running daemon whether it is ready, for a container's health check",
		Args:  cobra.NoArgs,
		RunE: failsWith(func([]string) error {
			cfg, err := config.LoadOffline(path)
			if err != nil {
				return err
			}
			if cfg.HTTPListen == "" {
				return errors.New("http.listen is off, so the daemon cannot be asked")
			}
			return askReady(cfg.HTTPListen, p.Out)
		}),
	}
	configFlag(command, &path)
	return command
}

// askReady takes the address that the daemon listens on. Go dials this machine for
// one without a host, or with 0.0.0.0.
func askReady(address string, out io.Writer) error {
	const timeout, maxAnswer = 5 * time.Second, 4 << 10
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/-/ready", nil)
	if err != nil {
		return err
	}
	withoutProxy := &http.Transport{DisableKeepAlives: true}
	response, err := withoutProxy.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the daemon does not answer: %w", err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.New(strings.TrimSpace(string(answer)))
	}
	_, err = out.Write(answer)
	return err
}
