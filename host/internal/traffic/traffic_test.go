package traffic

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/wire"
)

var full = Message{
	Kind: Arrive, Task: "3/1", Epoch: 7, Move: 8, Spent: 1 << 40, Steps: 5, NativeSteps: 4, Peer: "2", Text: "tag", Count: 9, Flag: true,
	Body: []byte{1}, Names: []string{"a", ""}, Failure: &wire.Failure{Kind: "k", Message: "m", Trace: "t"},
	Saved: &wire.Checkpoint{State: []byte{2}, Raw: true, Steps: 3, Marks: wire.Marks{Effects: 1, Sums: wire.Sums{Printed: 6}}, Inbox: []wire.Letter{{Tag: "x", Value: []byte{3}}}},
	Since: &wire.Since{Log: []byte{4}, Mail: []wire.Letter{{Tag: "y", Value: []byte{5}}}, Effects: 2, Printed: 3},
}

func TestAFrameThatComesTwiceCountsOnce(t *testing.T) {
	var near, far Line
	near.Put(&full)
	frame, _ := near.Next()
	var got []Message
	for range 2 {
		if err := far.Accept(frame, func(m *Message) { got = append(got, *m) }); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, []Message{full}) {
		t.Errorf("got %+v", got)
	}
	far.Nudge()
	ack, _ := far.Next()
	if before := near.Backlog(); near.Accept(ack, nil) != nil || before == 0 || near.Backlog() != 0 {
		t.Errorf("the backlog went from %d to %d", before, near.Backlog())
	}
}

func TestAFrameThatIsCutShortIsRefused(t *testing.T) {
	var near Line
	near.Put(&full)
	frame, _ := near.Next()
	for size := 1; size < len(frame.Data); size++ {
		if new(Line).Accept(Frame{Number: 1, Data: frame.Data[:size]}, func(*Message) {}) == nil {
			t.Errorf("%d of %d bytes were taken for a message", size, len(frame.Data))
		}
	}
}

func TestIDsSortAsATree(t *testing.T) {
	want := []string{Main, "1", "2", "2/1", "2/10", "2/10/1", "10"}
	got := slices.Clone(want)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
	slices.SortFunc(got, CompareIDs)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
