package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"weir/internal/dev/testbed"
)

const payloadSize = 120

// load is devices that publish in turn, at a steady rate overall.
type load struct {
	rate, devices int
	qos           byte
	length        time.Duration
	// size is that of a varied payload. Without it, payloads are plain ones of payloadSize.
	size int
}

func (l load) messages() int { return int(float64(l.rate) * l.length.Seconds()) }

func (l load) device(n int) string { return "d" + strconv.Itoa(1_000_000+n%l.devices) }

func (l load) topic(n int) string { return "sensors/" + l.device(n) + "/telemetry" }

// payload follows from the message's number, so that output can be checked byte for byte.
func (l load) payload(n int) string {
	if l.size > 0 {
		return l.variedPayload(n)
	}
	const padding = `","firmware":"1.4.2-0000000000000000000000000000000000000000000000000000000000000000`
	text := `{"n":` + strconv.Itoa(n) + `,"temperature":2` + strconv.Itoa(n%10) + `.50,"humidity":48,"deviceId":"` + l.device(n) + padding
	return text[:payloadSize-len(`"}`)] + `"}`
}

// variedPayload has a time and noisy numbers, and is filled up with samples.
func (l load) variedPayload(n int) string {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	text := fmt.Appendf(nil, `{"deviceId":%q,"ts":%d,"t":%.2f,"lat":%.5f,"lon":9.5,"wave":[0`,
		l.device(n), 1_767_571_200_000+int64(n)*1000/int64(l.rate), 20+random.NormFloat64(), 50+random.Float64()/1000)
	for len(text) < l.size-len(",999]}") {
		text = strconv.AppendInt(append(text, ','), random.Int64N(1000), 10)
	}
	return string(text) + "]}"
}

// sent is when each message left.
type sent struct {
	start time.Time
	after []time.Duration
}

func (s *sent) at(n int) time.Time { return s.start.Add(s.after[n]) }

// generate writes what is due about once a millisecond. It gives up at one and a
// half times the load's length, having sent fewer messages.
func (l load) generate(client *testbed.Client) (*sent, error) {
	return l.generateWithin(l.length*3/2, client)
}

func (l load) generateWithin(limit time.Duration, client *testbed.Client) (*sent, error) {
	const maxWrite = 1000
	s := &sent{after: make([]time.Duration, 0, l.messages()), start: time.Now()}
	for n := 0; n < l.messages(); {
		time.Sleep(time.Duration(n)*time.Second/time.Duration(l.rate) - time.Since(s.start))
		elapsed := time.Since(s.start)
		if elapsed > limit {
			break
		}
		for due := min(l.messages(), 1+int(elapsed.Seconds()*float64(l.rate)), n+maxWrite); n < due; n++ {
			client.Send(testbed.Message{Topic: l.topic(n), Payload: l.payload(n), QoS: l.qos})
			s.after = append(s.after, elapsed)
		}
		if err := client.Flush(); err != nil {
			return nil, err
		}
	}
	return s, client.Wait()
}
