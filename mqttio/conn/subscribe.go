package conn

import (
	"context"
	"time"
)

// Subscription asks for a filter's messages at QoS 1.
type Subscription struct {
	Filter string
	// Retained asks for the retained ones too. Under MQTT 3.1.1 they come in any case.
	Retained bool
}

// Grant is the answer to a Subscription.
type Grant struct {
	QoS byte
	// Refusal is empty if the broker agreed.
	Refusal string
}

// Subscribe returns a grant for each subscription. After an error the connection is of no more use.
func (c *Conn) Subscribe(ctx context.Context, subscriptions []Subscription) ([]Grant, error) {
	var codes []byte
	err := c.request(ctx, func(ctx context.Context) (err error) {
		codes, err = c.protocol.subscribe(ctx, subscriptions)
		return err
	})
	grants := make([]Grant, len(codes))
	for i, code := range codes {
		switch {
		case code < firstFailure:
			grants[i].QoS = code
		case c.options.Broker.MQTT5:
			grants[i].Refusal = describeReason(code)
		default:
			grants[i].Refusal = "check the broker's access rules for this user, and that it supports such a filter"
		}
	}
	return grants, err
}

// Unsubscribe takes a refusal for done, since asking again would not change it.
func (c *Conn) Unsubscribe(ctx context.Context, filters []string) error {
	return c.request(ctx, func(ctx context.Context) error { return c.protocol.unsubscribe(ctx, filters) })
}

// request ends the connection if the broker has read a request and does not answer it.
// The time that it or its answer spends behind other packets does not count.
func (c *Conn) request(ctx context.Context, do func(context.Context) error) error {
	return c.call(ctx, func(ctx context.Context) error {
		go func() {
			if arrives(ctx, time.After(requestTimeout/2)) && arrives(ctx, c.Confirm()) && arrives(ctx, time.After(requestTimeout/2)) {
				c.end(ErrNoAnswer)
			}
		}()
		return do(ctx)
	})
}

// arrives reports whether the channel gives a value, or closes, before ctx ends.
func arrives[T any](ctx context.Context, channel <-chan T) bool {
	select {
	case <-channel:
		return true
	case <-ctx.Done():
		return false
	}
}
