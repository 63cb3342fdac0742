package sim

import (
	"time"

	"weir/mqttio/packet"
)

// habits are the ways in which brokers differ. The zero value has no limits, and does as MQTT says.
type habits struct {
	// It holds messages back at so many unacknowledged, or bytes of them, and drops what its queue has no room for.
	window, windowBytes, queue int
	// queuesAWindowMore lengthens the queue by the window, as Mosquitto 2.0.20 does and 2.0.11 does not.
	queuesAWindowMore bool
	// window5 replaces window under MQTT 5, where the client states a limit of its own.
	window5 int
	// discardsPast is the packets on their way to a client past which it discards any other, and takes it for sent.
	discardsPast int
	// dropsPast is the unacknowledged bytes past which it drops at once, as FlashMQ does.
	dropsPast int

	// How it resends after a reconnect.
	omitsDup, renumbers, shuffles, resendsLast bool
	// keepsQoS0 keeps those messages for a client that is away, as Mosquitto does with one that it has failed to write.
	keepsQoS0 bool
	// marksQueuedDup sets DUP on queued messages that it never sent.
	marksQueuedDup bool
	// resendsLive sends again what is unacknowledged after that long.
	resendsLive time.Duration
	// restartsIDs numbers from 1 on each connection, and reusesIDs takes the lowest free one.
	restartsIDs, reusesIDs bool

	// hidesSession never says that one is present, and oneSessionForLogin keeps one whatever the client id.
	hidesSession, oneSessionForLogin bool
	// deliversOverlaps sends a message once for each matching subscription, under MQTT 3.1.1 too.
	deliversOverlaps bool
	// firstMatchWins sends its one copy at the QoS of the filter that comes first, level by level: a name, then +, then #.
	firstMatchWins bool
	// keepsParents goes on sending a, until the connection ends, to a client that has unsubscribed from a/#. NATS does.
	keepsParents bool
	// noWildcardReplays sends no retained message to a wildcard filter.
	noWildcardReplays bool
	// strictFilters takes only those of the configuration. It closes the connection on others if closesOnFilter.
	strictFilters, closesOnFilter bool
	// hides is the start of the topics that its ACL keeps from subscribers.
	hides string
	// answersAfter delays its answers to publishes.
	answersAfter time.Duration
	// replaysAfter delays the retained messages of a subscription, and routesAfter what a client has published.
	replaysAfter, routesAfter time.Duration
	// keepsFilters answers an UNSUBSCRIBE, and does nothing.
	keepsFilters bool
	// banned is a client id that it refuses.
	banned string
	// closesAbove is the size of packet on which it closes the connection.
	closesAbove int
	// limits are what it states under MQTT 5.
	limits packet.Welcome
}

// mosquitto is Mosquitto 2.0.20 with stock settings, but for its queue.
func mosquitto(queue int) habits {
	return habits{
		window: 20, window5: queue, queue: queue, queuesAWindowMore: true, discardsPast: 1000, firstMatchWins: true,
		limits: packet.Welcome{ReceiveMaximum: 20},
	}
}

// keepsOrder reports whether resent messages come in their first order, ahead of newer ones.
func (h *habits) keepsOrder() bool { return !h.shuffles && !h.resendsLast && h.resendsLive == 0 }

// resendsPlainly reports whether it resends as Mosquitto does.
func (h *habits) resendsPlainly() bool {
	return h.keepsOrder() && !h.omitsDup && !h.renumbers && !h.hidesSession
}

func drawHabits(d dice) habits {
	h := mosquitto(pick(d, smallQueue, 1000, 1000))
	h.queuesAWindowMore = d.oneIn(2)
	if d.oneIn(3) {
		return h
	}
	h.window, h.windowBytes = pick(d, 1, 2, 5, 20, 20, 100, 0), pick(d, 0, 0, 0, 3000)
	h.queuesAWindowMore = false
	h.window5 = pick(d, h.window, packet.ReceiveMaximum)
	if d.oneIn(6) {
		h.window, h.window5, h.windowBytes, h.dropsPast = 0, 0, 0, 64<<10
	}
	h.omitsDup, h.renumbers, h.shuffles, h.resendsLast = d.oneIn(4), d.oneIn(5), d.oneIn(6), d.oneIn(8)
	h.marksQueuedDup, h.restartsIDs, h.reusesIDs = d.oneIn(4), d.oneIn(3), d.oneIn(5)
	// With ids that are reused soon, the second answer to a resent message would acknowledge another.
	if d.oneIn(8) && !h.reusesIDs && !h.restartsIDs && !h.renumbers {
		h.resendsLive = pick(d, 200*time.Millisecond, 3*time.Second)
	}
	h.hidesSession, h.oneSessionForLogin, h.deliversOverlaps, h.noWildcardReplays = d.oneIn(8), d.oneIn(4), d.oneIn(4), d.oneIn(8)
	h.strictFilters, h.closesOnFilter = d.oneIn(6), d.oneIn(2)
	h.keepsParents = h.deliversOverlaps
	h.answersAfter = pick(d, 0, 0, 3*time.Millisecond, 200*time.Millisecond)
	h.limits = packet.Welcome{
		ReceiveMaximum: pick(d, 0, 0, 1, 10, 20), KeepAlive: pick(d, 0, 0, 0, 10*time.Second),
		NoQoS2: d.oneIn(5), NoRetain: d.oneIn(10), NoSubscriptionIDs: d.oneIn(8),
	}
	return h
}
