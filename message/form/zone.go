package form

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // small images and Windows have no zone files
)

// Zone is a time zone, which is stored by its name.
type Zone struct{ *time.Location }

// Zone returns this node's time zone, or else the document's.
func (n Node) Zone() Zone {
	return cmp.Or(Parsed(n, parseZone), n.Doc.Zone, Zone{time.Local})
}

func parseZone(name string) (Zone, error) {
	if strings.EqualFold(name, "UTC") {
		name = "UTC"
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return Zone{}, fmt.Errorf("%q is no time zone; write an IANA name in its own letter case, such as Europe/Berlin or UTC", name)
	}
	return Zone{location}, nil
}

// Describe names the zone in plain words.
func (z Zone) Describe() string {
	if z.Location == time.Local {
		return "the machine's time zone"
	}
	return z.String()
}

// MarshalText implements encoding.TextMarshaler.
func (z Zone) MarshalText() ([]byte, error) {
	if z.Location == time.Local {
		return []byte("Local"), nil // its own name changes with TZ
	}
	return []byte(z.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	*z, err = parseZone(string(name))
	return err
}
