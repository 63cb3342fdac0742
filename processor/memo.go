package processor

import (
	"crypto/sha256"
	"encoding/binary"
)

// A slot's memo is a list of values, each of which may be unknown. A value is
// two bytes of its length plus one, then its bytes; unknown is two zero bytes.

// remembered is one value of a memo.
type remembered struct {
	text  string
	known bool
}

// fingerprint returns a value that is equal for equal texts only, and short
// however long the text is.
func fingerprint(text string) remembered {
	if len(text) < sha256.Size {
		return remembered{text, true}
	}
	sum := sha256.Sum256([]byte(text))
	return remembered{string(sum[:]), true}
}

func (r remembered) appendTo(memo []byte) []byte {
	if !r.known {
		return append(memo, 0, 0)
	}
	return append(binary.LittleEndian.AppendUint16(memo, uint16(len(r.text)+1)), r.text...)
}

// recall splits off a memo's first value. Past its end all are unknown.
func recall(memo string) (first remembered, rest string) {
	if len(memo) < 2 {
		return remembered{}, ""
	}
	length, rest := int(memo[0])|int(memo[1])<<8, memo[2:]
	if length == 0 || length-1 > len(rest) {
		return remembered{}, rest
	}
	return remembered{rest[:length-1], true}, rest[length-1:]
}
