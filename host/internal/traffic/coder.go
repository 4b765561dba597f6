package traffic

import (
	"math"
	"reflect"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/godwit-vm/godwit/wire"
)

// kinds lists every Body. On a line and in a spool, a body is its index here and then its fields
// in their order. So once a format is released, a change to either needs a migration.
var kinds = []Body{
	Start{}, Preload{}, Arrive{}, Leave{}, Measure{}, Remain{}, Drop{}, Mail{}, Result{}, Reply{}, Answer{}, Committed{}, Abort{},
	Hold{}, Go{}, Settle{}, Allow{}, Printed{}, Inquire{}, Bye{}, Grow{}, KeepLogs{}, Audit{}, Elected{},
	Watch{}, Migrate{}, Reach{}, Keep{}, Call{}, Seek{}, Finish{}, Commit{},
	Changes{}, Applied{}, Stopped{}, Offer{}, Backup{}, Measured{}, Started{}, Refused{}, Passed{}, Shift{}, Pulling{},
	End{}, Exit{}, Rested{}, Weighed{},
	Settled{}, Starved{}, Idle{}, Load{}, Audited{}, Status{}, Profiled{}, Full{}, Evict{},
	Reset{}, Copy{}, Heard{}, Written{}, Copied{},
	Output{}, Spawn{}, Send{}, Cancel{}, Log{}, Checkpoint{}, Placed{}, Ended{}, Heeded{}, Forgotten{}, Pruned{},
	Failing{}, Stuck{}, Caught{}, Failed{}, Discarded{}, CatchUp{}, CaughtUp{},
	Direct{}, Route{}, Covered{}, Gone{}, Stop{}, Flush{}, Cut{}, Supply{},
	Seal{}, Tentative{}, Retains{}, CutDone{}, Supplied{}, Flows{}, Reached{}, Cancelled{}, Expect{}, State{}, Stranded{},
	Stock{}, Unstock{}, Release{}, Confirm{}, Stopping{}, Has{},
	Report{},
}

// A coder writes or reads any of this package's types, by reflection.
// That is quick enough, since messages between a keeper and its home are never coded.
type coder struct {
	*wire.Coder
	reading bool
	// invalid says that a value was read which no sender could have meant.
	invalid bool
}

func newReader(data []byte) *coder { return &coder{Coder: wire.NewReader(data), reading: true} }

// encode appends what value points to.
func encode(out []byte, value any) []byte {
	c := coder{Coder: wire.NewWriter(out)}
	c.code(reflect.ValueOf(value).Elem())
	return c.Data()
}

// decode reads into what value points to, and reports whether all so far was well formed.
func (c *coder) decode(value any) bool {
	c.code(reflect.ValueOf(value).Elem())
	return !c.Failed() && !c.invalid
}

// code needs a value that is addressable. A writer never sets it, since another goroutine may be reading it.
func (c *coder) code(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if ledger, ok := v.Addr().Interface().(*wire.Ledger); ok {
			c.Ledger(ledger)
			return
		}
		for i := range v.NumField() {
			c.code(v.Field(i))
		}
	case reflect.Interface:
		c.body(v)
	case reflect.Slice:
		c.list(v)
	case reflect.Pointer:
		c.pointer(v)
	case reflect.String:
		c.Text(v.Addr().Interface().(*string))
	case reflect.Bool:
		c.Flag(v.Addr().Interface().(*bool))
	default:
		c.number(v)
	}
}

// uint writes n and returns it, or returns what it reads.
func (c *coder) uint(n uint64) uint64 {
	c.Uint(&n)
	return n
}

func (c *coder) number(v reflect.Value) {
	switch {
	case v.CanUint():
		if n := c.uint(v.Uint()); c.reading {
			c.invalid = c.invalid || v.OverflowUint(n)
			v.SetUint(n)
		}
	case v.CanInt():
		if n := int64(c.uint(uint64(v.Int()))); c.reading {
			c.invalid = c.invalid || v.OverflowInt(n)
			v.SetInt(n)
		}
	default:
		if x := math.Float64frombits(c.uint(math.Float64bits(v.Float()))); c.reading {
			c.invalid = c.invalid || math.IsNaN(x) || math.IsInf(x, 0) // A status must be fit for JSON.
			v.SetFloat(x)
		}
	}
}

// pointer leaves wire's types to wire, which knows their limits and their earlier formats.
func (c *coder) pointer(v reflect.Value) {
	switch field := v.Addr().Interface().(type) {
	case **wire.Checkpoint:
		c.Checkpoint(field)
		c.invalid = c.invalid || *field == nil
	case **wire.Block:
		c.Block(field)
	case **wire.Since:
		c.Since(field)
	case **wire.Demand:
		c.Demand(field)
	default:
		c.Failure(field.(**wire.Failure))
	}
}

func (c *coder) list(v reflect.Value) {
	if bytes, ok := v.Addr().Interface().(*[]byte); ok {
		c.Bytes(bytes)
		return
	}
	if answers, ok := v.Addr().Interface().(*Answers); ok {
		c.answers((*[]byte)(answers))
		return
	}
	// The list grows only as its elements are read, so a false length cannot take much memory.
	for i, n := 0, c.uint(uint64(v.Len())); uint64(i) < n && !c.Failed(); i++ {
		if c.reading {
			v.Grow(1)
			v.SetLen(i + 1)
		}
		c.code(v.Index(i))
	}
}

func (c *coder) answers(log *[]byte) {
	const least, most = 128, 16 << 20
	compressed := least <= len(*log) && len(*log) <= most
	c.Flag(&compressed)
	switch {
	case !compressed:
		c.Bytes(log)
	case !c.reading:
		c.Bytes(new(s2.Encode(nil, *log)))
	default:
		c.Bytes(log)
		size, err := s2.DecodedLen(*log)
		if err == nil && size <= most {
			*log, err = s2.Decode(nil, *log)
		}
		c.invalid = c.invalid || err != nil || size > most
	}
}

// body codes a Body, a Change or a Point. Neither of those two holds another, so a frame cannot nest them deeply.
func (c *coder) body(v reflect.Value) {
	if !c.reading {
		body := reflect.New(v.Elem().Type()).Elem()
		body.Set(v.Elem())
		c.uint(uint64(slices.IndexFunc(kinds, func(kind Body) bool { return reflect.TypeOf(kind) == body.Type() })))
		c.code(body)
		return
	}
	kind := c.uint(0)
	if kind >= uint64(len(kinds)) || !reflect.TypeOf(kinds[kind]).Implements(v.Type()) {
		c.invalid = true
		return
	}
	body := reflect.New(reflect.TypeOf(kinds[kind])).Elem()
	c.code(body)
	v.Set(body)
}
