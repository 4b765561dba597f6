package heap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

const (
	mainType = bytecode.FirstType + iota
	ints
	strs
	pair
	byInt
	byStr
	byPair
)

// A bench is a heap with one root, which holds things that stand for numbers.
type bench struct {
	*Heap
	random *rand.Rand
	root   Ref
}

func newBench(t *testing.T) *bench {
	of := func(kind bytecode.Kind, elems ...bytecode.TypeID) bytecode.Type {
		return bytecode.Type{Kind: kind, Elems: elems}
	}
	program, err := bytecode.Link(&bytecode.Unit{
		Types: []bytecode.Type{
			of(bytecode.KindFunc, bytecode.Void), of(bytecode.KindList, bytecode.Int), of(bytecode.KindList, bytecode.Str),
			of(bytecode.KindTuple, bytecode.Int, bytecode.Str), of(bytecode.KindMap, bytecode.Int, bytecode.Str),
			of(bytecode.KindMap, bytecode.Str, bytecode.Str), of(bytecode.KindMap, pair, bytecode.Str),
		},
		Funcs: []*bytecode.Func{{Type: mainType, Code: []bytecode.Instr{{Op: bytecode.Return}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{Heap: New(NewLayout(program), 0), random: rand.New(rand.NewPCG(1, 2))}
	t.Cleanup(b.Release)
	return b
}

func textOf(n uint64) string { return fmt.Sprint(strings.Repeat("x", int(n%19)), n) }

// make returns a new value that stands for n.
func (b *bench) make(of bytecode.TypeID, n uint64) uint64 {
	switch of {
	case bytecode.Str: // a part of a longer str, so that other bytes follow it
		return b.Substr(b.NewStr(fmt.Sprint("<", textOf(n), b.random.Int())), 1, 1+uint64(len(textOf(n))))
	case pair:
		return b.NewObject(Header(pair, 0), n%3, b.make(bytecode.Str, n/3))
	}
	return n
}

func (b *bench) standsFor(of bytecode.TypeID, word, n uint64) bool {
	switch of {
	case bytecode.Str:
		return b.Str(word) == textOf(n)
	case pair:
		return b.Field(word, 0) == n%3 && b.standsFor(bytecode.Str, b.Field(word, 1), n/3)
	}
	return word == n
}

func (b *bench) sometimesCollect() {
	switch b.random.IntN(200) {
	case 0:
		b.Collect([]*Ref{&b.root}, 0)
	case 1, 2, 3, 4, 5, 6, 7, 8:
		b.NewList(ints, b.random.Uint64N(2000)) // With much garbage, the next is a minor one.
		b.CollectDue([]*Ref{&b.root}, 0)
	}
}

// growing alternates, so that a container is by turns large and empty.
func (b *bench) growing(step int) bool { return b.random.IntN(10) < []int{8, 1}[step/1000%2] }

func TestListsMatchASlice(t *testing.T) {
	for list, elem := range map[bytecode.TypeID]bytecode.TypeID{ints: bytecode.Int, strs: bytecode.Str, bytecode.Bytes: bytecode.Int} {
		b, model := newBench(t), []uint64{}
		b.root = b.NewList(list, 0)
		for step := range 6000 {
			n, value := len(model), b.random.Uint64N(256)
			at := []int{0, min(1, n), n, b.random.IntN(n + 1)}[b.random.IntN(4)]
			switch roll := b.random.IntN(200); {
			case roll == 0 && n < 100:
				b.Extend(Unmetered(), b.root, b.root)
				model = append(model, model...)
			case roll == 1 && n < 100:
				b.root, model = b.RepeatList(Unmetered(), b.root, 3), slices.Repeat(model, 3)
			case roll == 2:
				front := b.Sublist(Unmetered(), b.root, 0, uint64(at))
				b.root, model = b.ConcatLists(Unmetered(), []Ref{b.Sublist(Unmetered(), b.root, uint64(at), uint64(n)), front}), slices.Concat(model[at:], model[:at])
			case roll == 3:
				b.Reserve(b.root, value)
			case roll < 20 && at < n:
				b.SetElem(b.root, uint64(at), b.make(elem, value))
				model[at] = value
			case n == 0 || b.growing(step):
				b.Insert(b.root, uint64(at), b.make(elem, value))
				model = slices.Insert(model, at, value)
			default:
				if at = min(at, n-1); !b.standsFor(elem, b.Remove(b.root, uint64(at)), model[at]) {
					t.Fatalf("type %d, step %d: removed another element than %d", list, step, at)
				}
				model = slices.Delete(model, at, at+1)
			}
			if b.sometimesCollect(); b.Len(b.root) != uint64(len(model)) {
				t.Fatalf("type %d, step %d: the length is %d, not %d", list, step, b.Len(b.root), len(model))
			}
			for i := step % 16; i < len(model); i += 16 {
				if !b.standsFor(elem, b.Elem(b.root, uint64(i)), model[i]) {
					t.Fatalf("type %d, step %d: element %d is wrong", list, step, i)
				}
			}
		}
	}
}

func TestMapsMatchAnOrderedModel(t *testing.T) {
	for of, keyType := range map[bytecode.TypeID]bytecode.TypeID{byInt: bytecode.Int, byStr: bytecode.Str, byPair: pair} {
		b, values, order := newBench(t), map[uint64]uint64{}, []uint64{}
		b.root = b.NewMap(of)
		for step := range 8000 {
			key, growing := b.random.Uint64N(1500), b.growing(step)
			if !growing && len(order) > 0 && b.random.IntN(8) > 0 {
				key = order[b.random.IntN(len(order))*b.random.IntN(2)]
			}
			want, present := values[key]
			if entry := b.Find(b.root, b.make(keyType, key)); (entry != 0) != present {
				t.Fatalf("type %d, step %d: key %d is at %d", of, step, key, entry)
			}
			switch {
			case step == 4500:
				b.ClearMap(b.root)
				values, order = map[uint64]uint64{}, nil
			case growing:
				b.Put(b.root, b.make(keyType, key), b.make(bytecode.Str, uint64(step)))
				if values[key] = uint64(step); !present {
					order = append(order, key)
				}
			default:
				if got, found := b.Delete(b.root, b.make(keyType, key)); found != present || found && !b.standsFor(bytecode.Str, got, want) {
					t.Fatalf("type %d, step %d: removing key %d went wrong", of, step, key)
				}
				delete(values, key)
				order = slices.DeleteFunc(order, func(k uint64) bool { return k == key })
			}
			if b.sometimesCollect(); step%25 != 0 {
				continue
			}
			entries := slices.Collect(b.Entries(b.root))
			if b.Len(b.root) != uint64(len(order)) || !slices.EqualFunc(entries, order, func(entry Ref, key uint64) bool {
				return b.standsFor(keyType, b.Load(entry+EntryKey), key) && b.standsFor(bytecode.Str, b.Load(entry+EntryValue), values[key])
			}) {
				t.Fatalf("type %d, step %d: the entries differ", of, step)
			}
		}
	}
}

// Appending may write in place, which no other str must show.
func TestStrsThatShareBytesStayApart(t *testing.T) {
	b, model := newBench(t), make([]string, 8)
	b.root = b.NewList(strs, 0)
	for range model {
		b.Insert(b.root, 0, b.NewStr(""))
	}
	for step := range 10_000 {
		to, from, other := b.random.Uint64N(8), b.random.Uint64N(8), b.random.Uint64N(8)
		s, text := b.Elem(b.root, from), model[from]
		switch roll, n := b.random.IntN(10), uint64(len(text)); {
		case roll == 0 || n > 1000:
			start := b.random.Uint64N(n + 1)
			s, text = b.Substr(s, start, (start+n+1)/2), text[start:(start+n+1)/2]
		case roll == 1:
			s, text = b.ConcatStrs(Unmetered(), []Ref{s, b.Elem(b.root, other)}), text+model[other]
		default:
			s, text = b.ConcatStrs(Unmetered(), []Ref{s, b.make(bytecode.Str, uint64(step))}), text+textOf(uint64(step))
		}
		b.SetElem(b.root, to, s)
		model[to] = text
		b.sometimesCollect()
		for i, want := range model {
			if got := b.Str(b.Elem(b.root, uint64(i))); got != want {
				t.Fatalf("step %d: str %d is %q, not %q", step, i, got, want)
			}
		}
	}
}

func TestCollectingLeavesOnlyLiveData(t *testing.T) {
	b := newBench(t)
	b.root = b.NewStr("kept")
	before := b.Used()
	b.NewList(ints, 1<<20)
	b.root = b.NewStr("kept")
	if b.Collect([]*Ref{&b.root}, 0); b.Used() != before || b.Str(b.root) != "kept" {
		t.Errorf("%d bytes hold %q, and %d did before", b.Used(), b.Str(b.root), before)
	}
}

func TestAMinorCollectionLeavesOldGarbageOnlyForAWhile(t *testing.T) {
	b := newBench(t)
	b.root = b.NewList(strs, 0)
	b.Insert(b.root, 0, b.NewStr(strings.Repeat("x", 100_000)))
	churn := func() {
		b.NewList(ints, 100_000)
		b.CollectDue([]*Ref{&b.root}, 0)
	}
	churn()
	b.SetElem(b.root, 0, b.NewStr("young"))
	churn()
	if b.Used() < 100_000 || b.Used() > 200_000 {
		t.Errorf("%d bytes are in use after what should have been a minor collection", b.Used())
	}
	for range mostMinors + 1 {
		churn()
	}
	if got := b.Str(b.Elem(b.root, 0)); b.Used() > 1000 || got != "young" {
		t.Errorf("%d bytes hold %q", b.Used(), got)
	}
}
