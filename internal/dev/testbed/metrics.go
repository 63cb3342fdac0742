package testbed

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Get returns the status and body at a path of Weir's HTTP address, or zero and the error.
func Get(address, path string) (status int, body string) {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// Metric returns the sum of the series that start with prefix, or -1 if there is none.
func Metric(address, prefix string) float64 {
	_, text := Get(address, "/metrics")
	sum := -1.0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum = max(sum, 0) + value
		}
	}
	return sum
}
