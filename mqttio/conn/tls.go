package conn

import (
	"bytes"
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
		if !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate; give a PEM file", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := t.loadPair()
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate and its key from PEM files: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}

func (t TLS) loadPair() (tls.Certificate, error) {
	certificate, err := readPEM(t.CertFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(t.KeyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	if bytes.Contains(key, []byte("BEGIN ENCRYPTED")) || bytes.Contains(key, []byte("4,ENCRYPTED")) {
		return tls.Certificate{}, fmt.Errorf("the key is encrypted, and Weir cannot ask for its passphrase; "+
			"write a plain copy with openssl pkey -in %s -out plain.key, let Weir's user read it, and name it in key_file", t.KeyFile)
	}
	return tls.X509KeyPair(certificate, key)
}

// readPEM stops far above the size of any bundle, in case path is a capture or a device.
func readPEM(path string) ([]byte, error) {
	const maxSize = 4 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSize))
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}
