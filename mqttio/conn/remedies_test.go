package conn

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailuresToConnectComeWithTheirRemedy(t *testing.T) {
	named := &x509.Certificate{DNSNames: []string{"other"}}
	onlyCommonName := &x509.Certificate{Subject: pkix.Name{CommonName: "broker"}}
	for want, cause := range map[string]error{
		"multicast DNS":               &net.DNSError{Name: "HomeAssistant.local", IsNotFound: true},
		"subjectAltName=DNS:broker":   onlyCommonName.VerifyHostname("broker"),
		"subjectAltName=IP:192.0.2.1": onlyCommonName.VerifyHostname("192.0.2.1"),
		"tls.server_name":             named.VerifyHostname("broker"),
		"tls.ca_file":                 &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}},
		"clock":                       x509.CertificateInvalidError{Reason: x509.Expired},
	} {
		if err := withRemedy(fmt.Errorf("wrapped: %w", cause)); !strings.Contains(err.Error(), want) || !errors.Is(err, cause) {
			t.Errorf("want %s in: %v", want, err)
		}
	}
	if remedy := remedyFor(&net.DNSError{Name: "broker.example"}); remedy != "" {
		t.Errorf("an ordinary name gets: %s", remedy)
	}
}

func TestAnEncryptedKeyIsNamedAsSuch(t *testing.T) {
	for _, text := range []string{"-----BEGIN ENCRYPTED PRIVATE KEY-----\n", "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n"} {
		path := filepath.Join(t.TempDir(), "client.key")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := (TLS{CertFile: path, KeyFile: path}).Load(); err == nil || !strings.Contains(err.Error(), "openssl pkey") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
