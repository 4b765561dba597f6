package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// sampleProgram uses every field and every operation. It would not verify.
func sampleProgram() *Program {
	f := &bytecode.Func{
		Name: "f", File: "é.gw", Library: true, Type: 9, Regs: []bytecode.TypeID{1, 300}, Captures: 1,
		Handlers: []bytecode.Handler{{Start: 1, End: 2, Target: 3, Reg: 4}},
		Vars:     []bytecode.Var{{Name: "x", Reg: 1, Start: 2, End: 3}},
	}
	for op := range bytecode.Op(bytecode.NumOps) {
		in, info := bytecode.Instr{Op: op, Line: 1000 + int32(op)}, op.Info()
		if info.Result != bytecode.None {
			in.Dst = bytecode.NoReg - bytecode.Reg(op)
		}
		if info.Imm != bytecode.ImmNone {
			in.Imm = math.MinInt64 + int64(op)
		}
		for i := range info.Args {
			in.Args = append(in.Args, bytecode.Reg(200+i))
		}
		if info.Flags&bytecode.Variadic != 0 {
			in.Args = []bytecode.Reg{1, 2, 3, 4, 5}
		}
		f.Code = append(f.Code, in)
	}
	return &Program{Source: Hash{1, 2, 3}, Units: []*bytecode.Unit{{
		Types: []bytecode.Type{
			{Kind: bytecode.KindRecord, Elems: []bytecode.TypeID{1}, Name: "P", Fields: []string{"x"}, Wraps: true},
			{Kind: bytecode.KindFunc, Elems: []bytecode.TypeID{1, 0}},
		},
		Strs:    []string{"", "text"},
		Imports: []bytecode.Import{{Name: "print", Type: 9}},
		Globals: []bytecode.Global{{Name: "n", Type: 1}},
		Funcs:   []*bytecode.Func{f},
		Params:  []bytecode.Param{{Global: 7, Required: true, Default: "1", Doc: "how many"}},
		Main:    5,
	}, {}}}
}

func packState(t Task, state []byte) PackedTask {
	return must(PackTask(t, len(state), func(out []byte) ([]byte, error) { return append(out, state...), nil }))
}

func sampleSnapshot() *Snapshot {
	return &Snapshot{
		Format: Version, Program: sampleProgram(),
		Job: Job{
			Params: []Param{{"n", "5"}}, MaxMemory: 1 << 40, MaxSteps: math.MaxUint64,
			Moves: []Move{{From: "home", To: "north", Bytes: 9, PausedBytes: 4, Pause: time.Millisecond}},
		},
		Tasks: []PackedTask{packState(Task{}, []byte("main")), packState(Task{ID: "1"}, nil)},
	}
}

// open decodes all of a snapshot.
func open(data []byte) error {
	s, err := DecodeSnapshot(data, nil)
	for i := 0; err == nil && i < len(s.Tasks); i++ {
		_, _, err = s.Tasks[i].Unpack(1 << 20)
	}
	return err
}

func TestProgramRoundTrip(t *testing.T) {
	want := sampleProgram()
	got := must(DecodeProgram(want.Bytes()))
	if !reflect.DeepEqual(got.Units, want.Units) || got.Source != want.Source || got.Hash() != want.Hash() {
		t.Errorf("got %+v", got.Units[0])
	}
}

func TestSnapshotRoundTrip(t *testing.T) {
	want := sampleSnapshot()
	data := slices.Concat(want.Parts()...)
	got := must(DecodeSnapshot(data, nil))
	if got.Format != Version || !reflect.DeepEqual(got.Job, want.Job) || !reflect.DeepEqual(got.Tasks, want.Tasks) {
		t.Errorf("got %+v", got)
	}
	if must(DecodeSnapshot(data, want.Program)).Program != want.Program {
		t.Error("a known program was decoded again")
	}
	if other := (&Program{}); must(DecodeSnapshot(data, other)).Program == other {
		t.Error("another program was taken for the snapshot's")
	}
}

func TestTaskRoundTripAndLimit(t *testing.T) {
	want := Task{ID: "3", NativeSteps: 1 << 50, Elapsed: time.Hour}
	for _, size := range []int{0, 100, smallSection, 20 << 20} {
		state := make([]byte, size)
		packed := packState(want, state)
		got, gotState, err := packed.Unpack(size + 100)
		if err != nil || got != want || !bytes.Equal(gotState, state) {
			t.Errorf("%d bytes: got %+v with %d bytes, error %v", size, got, len(gotState), err)
		}
		if _, _, err := packed.Unpack(size); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d bytes over the limit: %v", size, err)
		}
	}
}

func TestEveryFaultHasItsOwnError(t *testing.T) {
	good := slices.Concat(sampleSnapshot().Parts()...)
	check := func(what string, at int, data []byte, want error) {
		t.Helper()
		if err := open(data); !errors.Is(err, want) {
			t.Fatalf("%s at %d: got %v, want %v", what, at, err, want)
		}
	}
	check("empty", 0, nil, ErrNotSnapshot)
	check("a program", 0, sampleProgram().Bytes(), ErrNotSnapshot)
	check("extended", 0, append(slices.Clone(good), 0), ErrDamaged)
	for at := range good {
		if at > 0 {
			check("cut", at, good[:at], ErrCutShort)
		}
		want := ErrDamaged
		if at < len(snapshotMagic) {
			want = ErrNotSnapshot
		} else if at < headerSize {
			want = ErrTooNew
		}
		flipped := slices.Clone(good)
		flipped[at] ^= 0x10
		check("flipped", at, flipped, want)
	}
	if _, err := DecodeProgram(good); !errors.Is(err, ErrNotProgram) {
		t.Errorf("a snapshot read as a program gave %v", err)
	}
}

func TestASectionCannotLieAboutItsSize(t *testing.T) {
	for _, claimed := range []uint64{0, 10, 1<<20 + 1, 1 << 29, math.MaxUint64} {
		section := pack(make([]byte, 1<<20))
		binary.LittleEndian.PutUint64(section[rawSizeAt:], claimed)
		binary.LittleEndian.PutUint32(section[headSumAt:], crc32.ChecksumIEEE(section[:headSumAt]))
		if _, err := unpack(section, "task", 1<<30); !errors.Is(err, ErrDamaged) {
			t.Errorf("a claim of %d bytes gave %v", claimed, err)
		}
	}
}

func TestMalformedProgramsWithSoundChecksumsAreRefused(t *testing.T) {
	var c coder
	c.program(sampleProgram())
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		raw := slices.Clone(c.data)
		for range 3 {
			raw[random.IntN(len(raw))] = byte(random.Uint32())
		}
		p, err := unpackProgram(pack(raw))
		if err == nil {
			_, err = bytecode.Link(p.Units...)
		} else if !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
		if err != nil {
			refused++
		}
	}
	if refused != 3000 {
		t.Errorf("only %d were refused", refused)
	}
}
