package condition

import (
	"slices"
	"time"

	"github.com/expr-lang/expr/vm"

	"weir/message"
	"weir/message/ref"
)

// Truth is what a condition says of a message. In this order, || gives the larger
// of two truths, && the smaller, and ! the opposite.
type Truth int8

// The truths.
const (
	False Truth = iota - 1
	Unknown
	True
)

// Machine evaluates conditions. It is not safe for concurrent use.
type Machine struct {
	vm    vm.VM
	scope scope
	input input
}

// scope holds the names that an expression may use.
type scope struct {
	Topic string `expr:"topic"`
	// Payload is never read: the rewriter replaces each use of it.
	Payload value  `expr:"payload"`
	Raw     string `expr:"$raw"`
	Input   *input `expr:"$input"`
}

// Surroundings are what a condition needs beside the message.
type Surroundings interface {
	Fields() *ref.Reader
	// Wall is the present, in the zone of times that name none.
	Wall() time.Time
}

type input struct {
	around  Surroundings
	reader  *ref.Reader
	message message.Message
	inAlarm bool
}

// Evaluate returns what c says of m. To == and !=, a missing field is nil.
func (machine *Machine) Evaluate(c *Condition, around Surroundings, m *message.Message) Truth {
	return machine.run(c, input{around, around.Fields(), *m, false})
}

// EvaluateAlarm is Evaluate, but every comparison with a missing or null field is
// unknown, unless it uses ?? or nil.
func (machine *Machine) EvaluateAlarm(c *Condition, around Surroundings, m *message.Message) Truth {
	return machine.run(c, input{around, around.Fields(), *m, true})
}

func (machine *Machine) run(c *Condition, in input) Truth {
	machine.input = in
	truth := machine.truth(c)
	machine.input = input{} // nothing of the message may stay in memory
	return truth
}

func (machine *Machine) truth(c *Condition) Truth {
	if c.logic == leaf {
		return machine.leaf(c)
	}
	switch first := machine.truth(c.operands[0]); {
	case c.logic == not:
		return -first
	case c.logic == or && first != True:
		return max(first, machine.truth(c.operands[1]))
	case c.logic == and && first != False:
		return min(first, machine.truth(c.operands[1]))
	case c.logic == ifThenElse && first == True:
		return machine.truth(c.operands[1])
	case c.logic == ifThenElse && first == False:
		return machine.truth(c.operands[2])
	default:
		return first
	}
}

func (machine *Machine) leaf(c *Condition) Truth {
	in := &machine.input
	if c.comparison != nil {
		if truth, settled := c.comparison.settle(in.reader.Value(&c.uses[0].Field, &in.message)); settled {
			return truth
		}
	}
	if in.inAlarm && !slices.ContainsFunc(c.uses, mayLack) && slices.ContainsFunc(c.uses, in.lacks) {
		return Unknown
	}
	machine.scope = scope{Topic: in.message.Topic, Raw: in.message.Payload, Input: in}
	result, err := machine.vm.Run(c.program, &machine.scope)
	machine.scope = scope{}
	clear(machine.vm.Stack[:cap(machine.vm.Stack)])
	if err != nil {
		return Unknown
	}
	return truthOf(result)
}

func mayLack(use *Use) bool { return use.MayLack }

func (in *input) lacks(use *Use) bool {
	v := in.reader.Value(&use.Field, &in.message)
	if v.Kind == ref.Numeric {
		_, finite := v.Number()
		return !finite
	}
	return v.Kind == ref.Absent || v.Kind == ref.Nothing
}
