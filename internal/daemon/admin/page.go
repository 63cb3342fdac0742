package admin

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"weir/internal/theme"
)

//go:embed page
var pageFiles embed.FS

func pageHandler() http.Handler {
	files, _ := fs.Sub(pageFiles, "page") // it fails only for a malformed name
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:")
		server.ServeHTTP(w, r)
	})
}

func serveTheme(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "theme.css", time.Time{}, strings.NewReader(theme.CSS))
}

// pageData is what the status page polls.
type pageData struct {
	Version      string           `json:"version"`
	Uptime       float64          `json:"uptime"`
	NotReady     string           `json:"notReady"`
	ReloadFailed bool             `json:"reloadFailed"`
	Outbox       int              `json:"outbox"`
	HeldBytes    int64            `json:"heldBytes"`
	Connections  []pageConnection `json:"connections"`
	Pipelines    []pagePipeline   `json:"pipelines"`
}

type pageConnection struct {
	Role    string `json:"role"`
	Broker  string `json:"broker"`
	Problem string `json:"problem"`
}

type pagePipeline struct {
	Name        string            `json:"name"`
	Description []string          `json:"description"`
	In          uint64            `json:"in"`
	Out         uint64            `json:"out"`
	Blocked     uint64            `json:"blocked"`
	Saved       string            `json:"saved"`
	Held        int               `json:"held"`
	Groups      int               `json:"groups"`
	Early       uint64            `json:"early"`
	Errors      map[string]uint64 `json:"errors"`
}

func serveStatusJSON(w http.ResponseWriter, _ *http.Request, status *Status) {
	data := pageData{
		Version: status.Version, Uptime: time.Since(status.Started).Seconds(),
		NotReady: status.NotReady, ReloadFailed: status.ReloadFailed, HeldBytes: status.HeldBytes,
		Connections: []pageConnection{},
	}
	for _, o := range status.Outboxes {
		data.Outbox += o.Messages
	}
	for _, c := range status.Connections {
		data.Connections = append(data.Connections, pageConnection{c.Role, c.Broker, c.Problem})
	}
	for i, p := range status.Pipelines {
		pipeline := pagePipeline{
			Name: p.Name, Description: status.Specs[i].Describe(time.Now()),
			In: p.Received, Out: p.Out(), Blocked: p.Blocked, Saved: p.MessagesSaved(),
			Held: p.Held, Groups: p.Groups, Early: p.OverGroups + p.OverHeld, Errors: map[string]uint64{},
		}
		for cause, count := range p.Errors {
			if count > 0 {
				pipeline.Errors[cause] = count
			}
		}
		data.Pipelines = append(data.Pipelines, pipeline)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(data) // it fails only if the client has gone
}
