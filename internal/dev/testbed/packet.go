package testbed

import (
	"bufio"
	"errors"
	"io"

	"github.com/mochi-mqtt/server/v2/packets"
)

func newPacket(version, kind, qos byte) packets.Packet {
	return packets.Packet{
		FixedHeader: packets.FixedHeader{Type: kind, Qos: qos}, ProtocolVersion: version, Mods: packets.Mods{AllowResponseInfo: true},
	}
}

// readPacket returns a packet with its fixed header, and the body that is still to decode.
func readPacket(in *bufio.Reader, version byte) (p packets.Packet, body []byte, err error) {
	first, err := in.ReadByte()
	if err != nil {
		return p, nil, err
	}
	length, _, err := packets.DecodeLength(in)
	if err != nil {
		return p, nil, err
	}
	p, body = newPacket(version, 0, 0), make([]byte, length)
	p.FixedHeader.Remaining = length
	_, err = io.ReadFull(in, body)
	return p, body, errors.Join(err, p.FixedHeader.Decode(first))
}
