// Package theme is the look that the status page and the replay report share.
package theme

import _ "embed"

// CSS follows the reader's light or dark setting.
//
//go:embed theme.css
var CSS string
