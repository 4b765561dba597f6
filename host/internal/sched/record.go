package sched

import (
	"errors"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

// A Key names a place.
type Key struct {
	Host string
	// Owner is the run that alone may use the place: its home, or a throwaway host.
	Owner string
}

// A Record is what a place says of its load. Its slices are never changed in place.
type Record struct {
	Key
	Cores uint64
	Busy  uint64 // The tasks that have or want a core.
	// Closed says that it takes no work: it is draining, or its owner is using it.
	Closed bool
	Allows wire.Uses
	Shares []string

	// Memory is on offer, and Unclaimed is what no memory= has taken of it. Free is
	// what a new task could really use, given all else that runs on the machine.
	Memory, Unclaimed, Free uint64
	Resources               []Resource
	// Wants is the claim of a task that waits there for room elsewhere.
	Wants Claim
}

// A Resource is something counted that a host offers.
type Resource struct {
	Name         string
	Total, Spare uint64
}

func (r *Record) resource(name string) Resource {
	for _, have := range r.Resources {
		if have.Name == name {
			return have
		}
	}
	return Resource{}
}

// Crowding is how many tasks there would be to a core, with more of them.
func (r *Record) Crowding(more float64) float64 {
	return (float64(r.Busy) + more) / float64(max(r.Cores, 1))
}

// A Report is a record and how long ago it was made. Ages need no common clock.
// Many may share the record, so it is never changed.
type Report struct {
	*Record
	Age time.Duration
}

const (
	version = 1
	// A report beyond these bounds is malformed.
	mostListed = 1 << 12
	mostAge    = uint64(time.Hour / time.Millisecond)
)

// Encode returns reports as they ride on other traffic.
func Encode(reports []Report) []byte {
	c := wire.NewWriter([]byte{version})
	for _, report := range reports {
		report.Record = new(*report.Record) // The coder writes to what it is given.
		report.code(c)
	}
	return c.Data()
}

// Decode undoes Encode.
func Decode(data []byte) (reports []Report, err error) {
	if len(data) == 0 || data[0] != version {
		return nil, errors.New("the load records are of another version")
	}
	for c := wire.NewReader(data[1:]); len(c.Data()) > 0; {
		report := Report{Record: new(Record)}
		report.code(c)
		if c.Failed() || max(len(reports)+1, len(report.Resources), len(report.Wants.Needs)) > mostListed {
			return nil, errors.New("a load record is malformed")
		}
		reports = append(reports, report)
	}
	return reports, nil
}

func (r *Report) code(c *wire.Coder) {
	c.Text(&r.Host)
	c.Text(&r.Owner)
	c.Flag(&r.Closed)
	c.Texts(&r.Shares)
	// Rounding up keeps a report from growing younger as it is passed round.
	age := uint64((r.Age + time.Millisecond - 1) / time.Millisecond)
	for _, field := range [...]*uint64{&age, &r.Cores, &r.Busy, (*uint64)(&r.Allows), &r.Memory, &r.Unclaimed, &r.Free, &r.Wants.Memory} {
		c.Uint(field)
	}
	r.Age = time.Duration(min(age, mostAge)) * time.Millisecond
	wire.List(c, &r.Resources, func(c *wire.Coder, have *Resource) {
		c.Text(&have.Name)
		c.Uint(&have.Total)
		c.Uint(&have.Spare)
	})
	wire.List(c, &r.Wants.Needs, func(c *wire.Coder, need *wire.Need) {
		c.Text(&need.Name)
		c.Uint(&need.Count)
	})
}
