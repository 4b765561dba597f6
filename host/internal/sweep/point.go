package sweep

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
)

// This file says when two points are the same, and which seed each has.

// seedBits are few enough for a spreadsheet, which keeps 15 digits, to leave a run's seed as it is.
const seedBits = 48

// The names that a command may use beside those of its params.
const (
	runSeedName = "run_seed"
	repeatName  = "repeat"
)

// A key is the same for two points only if they give the same result with the same code.
type key [16]byte

func digestOf(text string) key {
	sum := sha256.Sum256([]byte(text))
	return key(sum[:len(key{})])
}

// identity spells what a point is given. The order of the names does not count, nor for a program
// how a value is spelt, or whether a param that has its default is named. Seeds depend on this, so it must never change.
func (p *Plan) identity(point Point) string {
	pairs := make([]string, 0, len(point.Names))
	for i, name := range point.Names {
		if value, isDefault := engine.SpellParam(p.declared, name, point.Values[i]); !isDefault {
			pairs = append(pairs, strconv.Quote(name)+"="+strconv.Quote(value))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ") + " #" + strconv.FormatInt(point.Repeat, 10)
}

func (p *Plan) keyOf(point Point) key { return digestOf(point.Series + " " + p.identity(point)) }

// seeded reports whether a point's result may depend on the seed that the sweep gives it.
func (p *Plan) seeded() bool { return p.Program != nil || p.mentions(runSeedName) }

func (o *Options) mentions(name string) bool {
	return slices.ContainsFunc(slices.Concat(o.Command, o.Collect), func(word string) bool { return strings.Contains(word, "{"+name+"}") })
}

func (p *Plan) series() string {
	var words []string
	if p.SameSeed && p.seeded() {
		words = append(words, "same")
	}
	if p.Job.Seed != nil && p.seeded() {
		words = append(words, strconv.FormatInt(*p.Job.Seed, 10))
	}
	return strings.Join(words, " ")
}

// newPoint returns one that has yet to be given its repeat, its number and its seed.
func (p *Plan) newPoint(values []string) Point {
	return Point{Names: p.Names(), Values: values, Series: p.series()}
}

// seedOf derives a point's seed from that of the sweep, or else of its journal.
func (p *Plan) seedOf(point Point, journalSeed int64) *int64 {
	seed := *cmp.Or(p.Job.Seed, &journalSeed)
	switch {
	case !p.seeded():
		return nil
	case p.SameSeed && point.Repeat == 0:
		return &seed
	case p.SameSeed: // Each replicate still has a stream of its own.
		point.Names = nil
	}
	sum := digestOf(fmt.Sprint(seed, " ", p.identity(point)))
	return new(int64(binary.BigEndian.Uint64(sum[:]) >> (64 - seedBits)))
}

// commandNames returns all that braces in a command may hold.
func (p *Plan) commandNames() []string {
	names := slices.Clone(p.Names())
	for _, name := range []string{runSeedName, repeatName} {
		if p.mentions(name) {
			names = append(names, name)
		}
	}
	return names
}

// fill puts a point's values into words. A param comes before the sweep's own value of that name.
func fill(words []string, point Point) []string {
	names := append(slices.Clone(point.Names), repeatName)
	values := append(slices.Clone(point.Values), strconv.FormatInt(point.Repeat+1, 10))
	if point.Seed != nil {
		names, values = append(names, runSeedName), append(values, strconv.FormatInt(*point.Seed, 10))
	}
	return points.Fill(words, names, values)
}

// describe names the point for a message.
func (p Point) describe() string {
	words := make([]string, len(p.Names))
	for i, name := range p.Names {
		words[i] = name + "=" + p.Values[i]
	}
	return fmt.Sprintf("point %d (%.200s)", p.Number+1, strings.Join(words, " "))
}

// ranLast reports whether code is the last that has run the point.
func (p Point) ranLast(code string) bool { return strings.HasSuffix(p.Code, code) }
