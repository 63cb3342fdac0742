package jsonl_test

import (
	"testing"
	"time"

	"weir/message"
	"weir/message/jsonl"
)

func TestOnlyPlainTextIsWrittenAsText(t *testing.T) {
	for payload, want := range map[string]string{
		"":               `"payload":""`,
		"é \"a\\\"\t\n":  `"payload":"é \"a\\\"\u0009\u000a"`,
		"21.5\x00":       `"payload_base64":"MjEuNQA="`,
		"\xff":           `"payload_base64":"/w=="`,
		"\x1b[2J":        `"payload_base64":"G1sySg=="`,
		"\x08\x01\x10\n": `"payload_base64":"CAEQCg=="`,
	} {
		m := message.Incoming{Message: message.Message{Topic: "a", Payload: payload}, QoS: 1, Retained: true}
		want = `{"tst":"1970-01-01T00:00:01Z","topic":"a","qos":1,"retain":1,` + want + "}\n"
		if got := string(jsonl.Line{}.Delivery(time.Unix(1, 0), &m).End()); got != want {
			t.Errorf("%q is written as %s, want %s", payload, got, want)
		}
	}
}
