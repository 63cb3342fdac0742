// Package report writes a replay as one self-contained HTML page, on which the
// readings of any pipeline, field and group can be compared with their survivors.
package report

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"time"

	"weir/internal/offline/replay"
	"weir/internal/theme"
)

const (
	// maxSize is in bytes. The readings are reduced until the page fits.
	maxSize = 4_800_000
	// The first attempt has mostPoints readings. One with fewestPoints is taken at any size.
	mostPoints, fewestPoints = 1_200_000, 10_000
)

//go:embed page
var files embed.FS

type page struct {
	Summary      *replay.Summary
	First, Last  string
	BudgetCharts []budgetChart
	MarkTables   []markTable
	Style        template.CSS
	// Script is the only one that the page's policy allows, by its hash.
	Script     template.JS
	ScriptHash string
	// Data is what the script draws: JSON, compressed, in base64.
	Data string
}

// Write writes the page.
func Write(out io.Writer, summary *replay.Summary) error {
	layout, err := template.ParseFS(files, "page/index.html")
	if err != nil {
		return err
	}
	script := theme.Script + joined("series.js", "axes.js", "chart.js", "timechart.js", "routechart.js", "pipelines.js", "tables.js", "grouplist.js", "explorer.js")
	hash := sha256.Sum256([]byte(script))
	p := page{
		Summary: summary, First: summary.First.UTC().Format(time.DateTime), Last: summary.Last.UTC().Format(time.DateTime),
		BudgetCharts: budgetCharts(summary.Budget), MarkTables: markTables(summary),
		Style: template.CSS(theme.CSS + joined("style.css")), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for points := mostPoints; ; {
		pipelines, used := newData(summary, points)
		if p.Data, err = pack(pipelines); err != nil {
			return err
		}
		var html bytes.Buffer
		if err := layout.Execute(&html, p); err != nil {
			return err
		}
		if html.Len() <= maxSize || points <= fewestPoints {
			_, err = html.WriteTo(out)
			return err
		}
		const margin = 0.9 // size falls more slowly than the count of readings
		points = max(fewestPoints, int(margin*float64(min(points, used))*maxSize/float64(html.Len())))
	}
}

func joined(names ...string) string {
	var text []byte
	for _, name := range names {
		file, _ := files.ReadFile("page/" + name) // it fails only for a wrong name
		text = append(text, file...)
	}
	return string(text)
}

// pack uses the alphabet of base64 that HTML does not escape.
func pack(pipelines []pipelineData) (string, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := json.NewEncoder(compressor).Encode(pipelines); err != nil {
		return "", err
	}
	err := compressor.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes()), err
}
