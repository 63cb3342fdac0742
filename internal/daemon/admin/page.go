package admin

import (
	"embed"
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
	server := http.NewServeMux()
	server.Handle("/", http.FileServerFS(files))
	server.HandleFunc("/theme.js", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "theme.js", time.Time{}, strings.NewReader(theme.Script))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:")
		server.ServeHTTP(w, r)
	})
}

func serveTheme(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "theme.css", time.Time{}, strings.NewReader(theme.CSS))
}
