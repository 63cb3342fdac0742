package conn

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
)

// withRemedy adds what to do about the failures to connect that Go words for programmers.
func withRemedy(err error) error {
	if remedy := remedyFor(err); remedy != "" {
		return fmt.Errorf("%s (%w)", remedy, err)
	}
	return err
}

func remedyFor(err error) string {
	if lookup, failed := errors.AsType[*net.DNSError](err); failed && strings.HasSuffix(strings.ToLower(strings.TrimSuffix(lookup.Name, ".")), ".local") {
		return "names that end in .local need multicast DNS, which Weir's static Linux builds do not use; " +
			"write the broker's IP address in url, or add the name to /etc/hosts"
	}
	if mismatch, failed := errors.AsType[x509.HostnameError](err); failed {
		return remedyForName(mismatch.Certificate, mismatch.Host)
	}
	if _, failed := errors.AsType[x509.UnknownAuthorityError](err); failed {
		return "Weir does not know who signed the broker's certificate; set tls.ca_file to that authority's certificate"
	}
	if invalid, failed := errors.AsType[x509.CertificateInvalidError](err); failed && invalid.Reason == x509.Expired {
		return "the broker's certificate is not valid just now; check this machine's clock, or renew the certificate"
	}
	return ""
}

func remedyForName(certificate *x509.Certificate, host string) string {
	if len(certificate.DNSNames)+len(certificate.IPAddresses) > 0 {
		return "the broker's certificate is for another name; write that in url, or in tls.server_name"
	}
	kind := "DNS"
	if net.ParseIP(host) != nil {
		kind = "IP"
	}
	return fmt.Sprintf("the broker's certificate has its name only as a Common Name, which is no longer trusted; "+
		"sign it again, giving openssl x509 an -extfile with the line subjectAltName=%s:%s", kind, host)
}
