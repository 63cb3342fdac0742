package step

import (
	"math"
	"slices"
	"unsafe"

	"weir/message/clock"
	"weir/message/ref"
	"weir/message/wire"
)

// maxNodes counts the root, the candidates, and a new one before the pruning.
const maxNodes = maxCandidates + 2

// orphaned is the parent of the root.
const orphaned = -1

// tree is what lines knows of a group. Node 0 is the root, and node i is held
// message i-1. A parent comes before its children.
type tree struct {
	shape ref.Digest
	nodes []node
	// numbers has, for each node, its point and then the lowest and highest slope of each axis.
	numbers []float64
}

type node struct {
	// at is the reading's time, and next that of the one after it, even if that is gone.
	at, next clock.Steady
	// hops counts the lines from the root to here.
	parent, hops, children int8
	// closed says that no line from here can pass any further reading.
	closed bool
	// room is the share of the newest reading's bound that lines from here may still pass
	// through. Each reading sets it anew, so it is not saved.
	room float32
}

func (tr *tree) code(c *wire.Codec) {
	wire.Bits(c, &tr.shape)
	wire.List(c, &tr.nodes, func(n *node) {
		wire.Integer(c, &n.at)
		wire.Integer(c, &n.next)
		wire.Integer(c, &n.parent)
		wire.Integer(c, &n.hops)
		wire.Integer(c, &n.children)
		c.Bool(&n.closed)
	})
	wire.List(c, &tr.numbers, c.Float)
}

func (tr *tree) size() int {
	if tr.empty() {
		return 0
	}
	return maxNodes * (int(unsafe.Sizeof(node{})) + 8*tr.stride())
}

func (tr *tree) empty() bool { return len(tr.nodes) == 0 }
func (tr *tree) clear()      { *tr = tree{} }
func (tr *tree) newest() int { return len(tr.nodes) - 1 }
func (tr *tree) stride() int { return int(uint32(len(tr.numbers)) / uint32(len(tr.nodes))) }

func (tr *tree) add(at clock.Steady, parent int, point []float64, axes int) {
	n := node{at: at, parent: int8(parent)}
	if !tr.empty() {
		tr.nodes[tr.newest()].next = at
		tr.nodes[parent].children++
		n.hops = tr.nodes[parent].hops + 1
	}
	room := maxNodes - len(tr.nodes)
	tr.nodes = append(slices.Grow(tr.nodes, room), n)
	tr.numbers = append(slices.Grow(tr.numbers, room*(len(point)+2*axes)), point...)
	for range axes {
		tr.numbers = append(tr.numbers, math.Inf(-1), math.Inf(1))
	}
}

// remove takes out a candidate whose descendants go too, or the root once it has one child.
func (tr *tree) remove(i int) {
	stride := tr.stride()
	if parent := tr.nodes[i].parent; parent != orphaned {
		tr.nodes[parent].children--
	}
	tr.nodes, tr.numbers = slices.Delete(tr.nodes, i, i+1), slices.Delete(tr.numbers, i*stride, (i+1)*stride)
	for j := i; j < len(tr.nodes); j++ {
		n := &tr.nodes[j]
		if int(n.parent) == i {
			n.parent = orphaned
		} else if int(n.parent) > i {
			n.parent--
		}
		if i == 0 {
			n.hops--
		}
	}
}

// deadEnd returns a candidate that is closed and childless, or 0.
func (tr *tree) deadEnd() int {
	for i := 1; i < tr.newest(); i++ {
		if tr.nodes[i].children == 0 && tr.nodes[i].closed {
			return i
		}
	}
	return 0
}

// leastPromising returns one of the childless candidates with the most hops, but never
// the newest, or 0. It spares those with room to go on, and keeps them spread out in
// time, since neighbours tend to succeed or fail together.
func (tr *tree) leastPromising() (worst int) {
	var least float64
	for i := 1; i < tr.newest(); i++ {
		n, mostHops := &tr.nodes[i], tr.nodes[worst].hops
		if n.children > 0 || n.hops < mostHops {
			continue
		}
		age, span := float64(tr.nodes[tr.newest()].at-n.at), float64(tr.nodes[i+1].at-tr.nodes[i-1].at)
		if promise := span * float64(n.room) / math.Sqrt(age+1); n.hops > mostHops || promise < least {
			worst, least = i, promise
		}
	}
	return worst
}

// branch marks the first hop of the newest node's path, and all that descends from it.
func (tr *tree) branch() (within [maxNodes]bool) {
	first := tr.newest()
	for tr.nodes[first].parent != 0 {
		first = int(tr.nodes[first].parent)
	}
	within[first] = true
	for i := first + 1; i < len(tr.nodes); i++ {
		within[i] = within[tr.nodes[i].parent]
	}
	return within
}
