package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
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
		pem, err := readLimited(t.CAFile)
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

func (b *Broker) readTLS(get func(key string) node) {
	ca, cert, key := get("tls.ca_file"), get("tls.cert_file"), get("tls.key_file")
	b.TLS = TLS{CAFile: ca.file(), CertFile: cert.file(), KeyFile: key.file()}
	b.TLS.ServerName, _ = get("tls.server_name").text()
	b.TLS.ALPN, _ = get("tls.alpn").text()
	try := func(at node, t TLS) {
		if !at.parser.online {
			return
		}
		if _, err := t.Load(); err != nil {
			at.fail("%v", err)
		}
	}
	try(ca, TLS{CAFile: b.TLS.CAFile})
	switch {
	case cert.present() && !key.present():
		cert.fail("a client certificate needs its key; set key_file too")
	case key.present() && !cert.present():
		key.fail("a key needs its client certificate; set cert_file too")
	default:
		try(cert, TLS{CertFile: b.TLS.CertFile, KeyFile: b.TLS.KeyFile})
	}
}
