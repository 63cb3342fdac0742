// Floor is the benchmark's empty subscriber: paho.mqtt.golang with its logger off,
// and a handler that only counts. It answers each probe with the count.
package main

import (
	"log"
	"log/slog"
	"os"
	"runtime"
	"strconv"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

func main() {
	runtime.GOMAXPROCS(1)
	count := 0
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://" + os.Args[1]).SetClientID("floor").
		SetLogger(slog.New(slog.DiscardHandler)).
		SetDefaultPublishHandler(func(client mqtt.Client, m mqtt.Message) {
			if m.Topic() == "sensors/probe/telemetry" {
				client.Publish("sampled/probe", 0, false, strconv.Itoa(count))
			} else {
				count++
			}
		}))
	must(client.Connect())
	must(client.Subscribe("sensors/+/telemetry", 1, nil))
	select {}
}

func must(token mqtt.Token) {
	if token.Wait(); token.Error() != nil {
		log.Fatal(token.Error())
	}
}
