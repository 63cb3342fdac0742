// Package condition evaluates expr expressions over a message's payload and
// topic. A condition reads only the fields that it names, so a payload need not
// be valid JSON elsewhere.
package condition

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"weir/message"
)

// Condition is a compiled expression. It is not safe for concurrent use.
type Condition struct {
	program *vm.Program
	machine vm.VM
	scope   scope
}

// scope holds the names that an expression may use.
type scope struct {
	Topic string `expr:"topic"`
	// Payload is never read: the rewriter replaces each use of it.
	Payload value  `expr:"payload"`
	Raw     string `expr:"$raw"`
}

// Compile checks and compiles source.
func Compile(source string) (*Condition, error) {
	r := newRewriter()
	options := append(r.functions(),
		expr.Env(&scope{}),
		expr.AsBool(),
		expr.Patch(r),
		expr.DisableBuiltin("now"), // it would make a replay differ from a live run
	)
	program, err := expr.Compile(source, options...)
	if err != nil {
		if located, ok := errors.AsType[*file.Error](err); ok {
			err = fmt.Errorf("%s at column %d", located.Message, located.Column+1)
		}
		return nil, fmt.Errorf("%w; write a condition over payload and topic, such as payload.temperature > 80", err)
	}
	return &Condition{program: program}, nil
}

// Holds reports whether the condition is true for m. One that cannot be
// evaluated is false.
func (c *Condition) Holds(m *message.Message) bool {
	c.scope = scope{Topic: m.Topic, Raw: m.Payload}
	result, err := c.machine.Run(c.program, &c.scope)
	return err == nil && result == true
}
