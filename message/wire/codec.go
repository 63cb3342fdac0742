package wire

import (
	"bytes"
	"math"
	"math/bits"
)

// Codec either saves values or restores them, so that a type lists its fields
// once for both.
type Codec struct {
	out *Encoder
	in  *Decoder
}

// Saving returns a codec that appends to out.
func Saving(out *Encoder) Codec { return Codec{out: out} }

// Restoring returns a codec that reads from in.
func Restoring(in *Decoder) Codec { return Codec{in: in} }

// Integer codes a whole number of any type. Small ones take little room.
func Integer[T ~int | ~int8 | ~int32 | ~int64 | ~uint8 | ~uint64](c *Codec, v *T) {
	if c.in != nil {
		*v = T(c.in.Int())
	} else {
		c.out.Int(int64(*v))
	}
}

// Bits codes 64 bits in 8 bytes.
func Bits[T ~uint64](c *Codec, v *T) {
	if c.in != nil {
		*v = T(c.in.Fixed())
	} else {
		c.out.Fixed(uint64(*v))
	}
}

// Float codes v. Round numbers take little room.
func (c *Codec) Float(v *float64) {
	if c.in != nil {
		*v = math.Float64frombits(bits.ReverseBytes64(c.in.Uint()))
	} else {
		c.out.Uint(bits.ReverseBytes64(math.Float64bits(*v)))
	}
}

// Bool codes v.
func (c *Codec) Bool(v *bool) {
	if c.in != nil {
		*v = c.in.Bool()
	} else {
		c.out.Bool(*v)
	}
}

// Text codes v.
func (c *Codec) Text(v *string) {
	if c.in != nil {
		*v = c.in.Text()
	} else {
		c.out.Text(*v)
	}
}

// Block codes v.
func (c *Codec) Block(v *[]byte) {
	if c.in != nil {
		*v = bytes.Clone(c.in.Block())
	} else {
		c.out.Block(*v)
	}
}

// List codes a list's length, then each item through code.
func List[T any](c *Codec, list *[]T, code func(*T)) {
	if c.in != nil {
		*list = make([]T, c.in.Len())
	} else {
		c.out.Len(len(*list))
	}
	for i := range *list {
		code(&(*list)[i])
	}
}

// Optional codes whether there is a value, and reports that. The caller then codes the value.
func Optional[T any](c *Codec, v **T) (present bool) {
	present = *v != nil
	c.Bool(&present)
	if present && *v == nil {
		*v = new(T)
	}
	return present
}
