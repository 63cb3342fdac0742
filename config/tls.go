package config

import "weir/message/form"

func readTLS(b *Broker, get func(key string) form.Node, online bool) {
	ca, cert, key := get("tls.ca_file"), get("tls.cert_file"), get("tls.key_file")
	b.TLS = TLS{CAFile: ca.File(), CertFile: cert.File(), KeyFile: key.File()}
	b.TLS.ServerName, _ = get("tls.server_name").Text()
	b.TLS.ALPN, _ = get("tls.alpn").Text()
	try := func(at form.Node, t TLS) {
		if !online {
			return
		}
		if _, err := t.Load(); err != nil {
			at.Fail("%v", err)
		}
	}
	try(ca, TLS{CAFile: b.TLS.CAFile})
	switch {
	case cert.Present() && !key.Present():
		cert.Fail("a client certificate needs its key; set key_file too")
	case key.Present() && !cert.Present():
		key.Fail("a key needs its client certificate; set cert_file too")
	default:
		try(cert, TLS{CertFile: b.TLS.CertFile, KeyFile: b.TLS.KeyFile})
	}
}
