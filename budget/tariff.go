package budget

// Tariff prices MQTT traffic as a carrier bills it: by its IP packets, in both directions.
// Its figures are a little above what is usual.
type Tariff struct{ TLS, WebSocket bool }

const (
	// Header is that of IPv4 and TCP, with timestamps.
	Header = 52
	// Segment is about the most that one IP packet carries on a mobile link.
	Segment = 1400
	// record is what TLS 1.2 adds to each write, and to each maxRecord bytes of it. Frame is what WebSocket adds.
	record, maxRecord, frame = 29, 16 << 10, 8
	// answerSize is a PUBACK's, and pingSize that of a ping or its answer.
	answerSize, pingSize = 4, 2
	// publishOverhead is about what a PUBLISH packet has beside its topic and payload.
	publishOverhead = 8
)

// Framing returns what TLS and WebSocket add to a write.
func (t Tariff) Framing(bytes int64) (more int64) {
	if t.TLS {
		more += record * (1 + bytes/maxRecord)
	}
	if t.WebSocket {
		more += frame
	}
	return more
}

// Write returns the cost of bytes that leave together, with TCP's acknowledgement of each segment.
func (t Tariff) Write(bytes int64) int64 {
	if bytes == 0 {
		return 0
	}
	bytes += t.Framing(bytes)
	return bytes + 2*Header*((bytes+Segment-1)/Segment)
}

// Answer returns the cost of a broker's answer to one packet.
func (t Tariff) Answer() int64 { return t.Write(answerSize) }

// answersTo returns how many packets follow a publish.
func answersTo(qos byte) int64 { return [...]int64{0, 1, 3}[qos] }

// Publish returns the most that a lone PUBLISH packet of that size costs, with all that follows at its QoS.
func (t Tariff) Publish(size int, qos byte) int64 {
	return t.Write(int64(size)) + answersTo(qos)*t.Answer()
}

// Ping returns the cost of one, whose answer also does for TCP's acknowledgement.
func (t Tariff) Ping() int64 { return 2*t.Write(pingSize) - Header }

// Login returns the cost of connecting and logging in, to a broker with a short chain of certificates.
func (t Tariff) Login() int64 {
	const tcp, tls, upgrade = 600, 5000, 600
	cost := int64(tcp)
	if t.TLS {
		cost += tls
	}
	if t.WebSocket {
		cost += upgrade
	}
	return cost
}
