package config

func readTLS(b *Broker, get func(key string) node) {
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
