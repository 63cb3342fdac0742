// Package theme is what the status page and the replay report share.
package theme

import _ "embed"

// CSS follows the reader's light or dark setting.
//
//go:embed theme.css
var CSS string

// Script makes elements and writes numbers. It comes before a page's own scripts.
//
//go:embed theme.js
var Script string
