package conn

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"
)

// TLS holds a broker's TLS settings. The server's certificate is always verified.
type TLS struct {
	CAFile, CertFile, KeyFile string
	ServerName                string
	// ALPN holds protocol names, separated by commas.
	ALPN string
}

// Load reads the files afresh, so that renewed certificates need no restart.
func (t TLS) Load() (*tls.Config, error) {
	cfg := &tls.Config{
		MinVersion: tls.VersionTLS12,
		ServerName: t.ServerName,
		NextProtos: strings.FieldsFunc(t.ALPN, func(r rune) bool { return r == ',' || r == ' ' }),
	}
	if t.CAFile != "" {
		pem, err := readPEM(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		cfg.RootCAs = x509.NewCertPool()
		if !cfg.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF"))) {
			return nil, fmt.Errorf("%s holds no certificate; give a PEM file", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate and its key from PEM files: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}

// readPEM stops far above the size of any bundle, in case path is a capture or a device.
func readPEM(path string) ([]byte, error) {
	const maxSize = 4 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize))
}
