package relay

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRepeatsAreDroppedWhereverTheTaskRestarts(t *testing.T) {
	var text []byte
	for i := range 200 {
		text = fmt.Appendf(text, "line %d\n", i)
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var r Receiver
		var saved Mark
		var printed []byte
		for r.Mark().Offset < uint64(len(text)) {
			switch random.IntN(10) {
			case 0:
				r.Rewind(saved)
			case 1, 2:
				saved = r.Mark()
			}
			from := max(0, int(r.Mark().Offset)-random.IntN(3))
			fresh, err := r.Accept(Chunk{Offset: uint64(from), Data: text[from:min(len(text), from+random.IntN(40))]})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			printed = append(printed, fresh...)
		}
		if !slices.Equal(printed, text) {
			t.Fatalf("seed %d printed %q", seed, printed)
		}
	}
}

func TestGapsAndDifferentRepeatsAreErrors(t *testing.T) {
	var r Receiver
	if _, err := r.Accept(Chunk{Offset: 1, Data: []byte("x")}); err == nil {
		t.Error("a gap was accepted")
	}
	if _, err := r.Accept(Chunk{Data: []byte("on north\n")}); err != nil {
		t.Fatal(err)
	}
	r.Rewind(Mark{})
	if fresh, err := r.Accept(Chunk{Data: []byte("on home\nand more\n")}); !errors.Is(err, ErrDiverged) || fresh != nil {
		t.Errorf("got %q, %v", fresh, err)
	}
}

func TestSenderKeepsOrderAndFlushesUnasked(t *testing.T) {
	chunks := make(chan Chunk, 10)
	s := NewSender(5, func(c Chunk) { chunks <- c }, func() {})
	for range 2 {
		_, _ = fmt.Fprint(s.Stdout(), "out")
		_, _ = fmt.Fprint(s.Stderr(), "err")
	}
	for i := range uint64(4) {
		c := <-chunks
		if c.Offset != 5+3*i || c.Stderr != (i%2 == 1) || c.Stderr != (string(c.Data) == "err") {
			t.Errorf("chunk %d is %+v", i, c)
		}
	}
}

func TestSenderIsFullUntilItsReaderCatchesUp(t *testing.T) {
	told := false
	s := NewSender(0, func(Chunk) {}, func() { told = true })
	_, _ = fmt.Fprint(s.Stdout(), strings.Repeat("x", window))
	if !told || !s.Full() {
		t.Errorf("told: %v, full: %v", told, s.Full())
	}
	if s.Printed(window); s.Full() {
		t.Error("still full")
	}
}
