package traffic

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/godwit-vm/godwit/wire"
)

// memoryOf returns a block that does not compress for each seed.
func memoryOf(seeds ...byte) (memory []byte) {
	for _, seed := range seeds {
		block := make([]byte, wire.BlockSize)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(block) // It never fails.
		memory = append(memory, block...)
	}
	return memory
}

func heapOf(seeds ...byte) wire.Heap {
	heap := wire.NewTracker(nil).Take(memoryOf(seeds...))
	_ = heap.Pack() // It has no scratch file.
	return heap
}

func savedOf(seeds ...byte) *wire.Checkpoint {
	return &wire.Checkpoint{State: []byte{1}, Heap: heapOf(seeds...)}
}

// deliver takes all that one end has to the other. It returns what that heard, and how many blocks crossed.
func deliver(t *testing.T, from, to *Line) (heard []Message, blocks int) {
	t.Helper()
	for frame, ok := from.Next(); ok; frame, ok = from.Next() {
		blocks += len(frame.Data) / wire.BlockSize
		if err := to.Accept(frame, func(m Message) { heard = append(heard, m) }); err != nil {
			t.Fatal(err)
		}
	}
	return heard, blocks
}

func expectHeap(t *testing.T, m Message, seeds ...byte) {
	t.Helper()
	want := memoryOf(seeds...)
	got := make([]byte, len(want))
	_, saved := carried(m)
	if err := saved.Heap.Fill(got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("a %T does not have the blocks %v: %v", m.Body, seeds, err)
	}
}

func TestABlockCrossesALineOnce(t *testing.T) {
	var keeper, worker Line
	stay := func(body Body) Message { return Message{Task: "1", Epoch: 4, Body: body} }
	copied := func(change Change) Message { return Message{Body: Copy{Entry: Entry{Task: "2", Change: change}}} }
	for i, step := range []struct {
		from   *Line
		sent   Message
		blocks int
		has    []byte
	}{
		{&keeper, stay(Start{Saved: savedOf(1, 2, 2)}), 2, []byte{1, 2, 2}},
		{&worker, stay(Stock{heapOf(1)[0]}), 0, nil},
		{&worker, stay(Stock{heapOf(3)[0]}), 1, nil},
		{&worker, stay(Checkpoint{Saved: savedOf(1, 3, 4)}), 1, []byte{1, 3, 4}},
		{&worker, stay(Offer{Saved: savedOf(), Partial: true}), 0, nil},
		{&worker, stay(Tentative{Point: Offer{Saved: savedOf(4, 3, 2)}}), 1, []byte{4, 3, 2}},
		{&keeper, copied(Checkpoint{Saved: savedOf(2, 3)}), 0, []byte{2, 3}},
		{&worker, stay(Unstock{}), 0, nil},
		{&keeper, stay(Expect{Held: heapOf(7, 8)}), 0, nil},
		{&keeper, stay(Arrive{Start: Start{Saved: savedOf()}, Direct: true}), 0, nil},
		{&worker, stay(Checkpoint{Saved: savedOf(7, 4)}), 1, []byte{7, 4}},
		{&keeper, copied(Checkpoint{Saved: savedOf(7, 8)}), 1, []byte{7, 8}},
		{&worker, stay(Unstock{}), 0, nil},
		{&keeper, Message{Task: "2", Body: Stock{heapOf(5)[0]}}, 1, nil},
		{&keeper, copied(Checkpoint{Saved: savedOf(5, 6)}), 1, []byte{5, 6}},
		{&keeper, copied(Checkpoint{Saved: savedOf(6, 5)}), 0, []byte{6, 5}},
		{&keeper, copied(Ended{}), 0, nil},
	} {
		to := &keeper
		if step.from == to {
			to = &worker
		}
		step.from.Put(step.sent)
		heard, blocks := deliver(t, step.from, to)
		if blocks != step.blocks {
			t.Errorf("step %d sent %d blocks, and not %d", i, blocks, step.blocks)
		}
		if step.has != nil {
			expectHeap(t, heard[0], step.has...)
		}
	}
	expectNoBlocks(t, &keeper, &worker)
}

func expectNoBlocks(t *testing.T, a, b *Line) {
	t.Helper()
	for range 3 {
		deliver(t, a, b)
		deliver(t, b, a)
	}
	if len(a.store.blocks)+len(b.store.blocks) > 0 {
		t.Errorf("the ends still keep %d and %d blocks", len(a.store.blocks), len(b.store.blocks))
	}
}

func TestNoBlockIsDroppedWhileAMessageThatCitesItIsOnItsWay(t *testing.T) {
	blocks := wire.Heap{}
	for i := range 4 {
		blocks = append(blocks, wire.NewTracker(nil).Take([]byte{byte(i)})...)
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func() wire.Heap { return wire.Heap{blocks[random.IntN(4)], blocks[random.IntN(4)]} }
		var keeper, worker Line
		for range 60 {
			stay := uint64(1 + random.IntN(2))
			switch random.IntN(8) {
			case 0:
				worker.Put(Message{Epoch: stay, Body: Checkpoint{Saved: &wire.Checkpoint{Heap: some()}}})
			case 1:
				worker.Put(Message{Epoch: stay, Body: Stock{some()[0]}})
			case 2:
				worker.Put(Message{Epoch: stay, Body: Unstock{}})
			case 3:
				keeper.Put(Message{Body: Copy{Entry: Entry{Change: Checkpoint{Saved: &wire.Checkpoint{Heap: some()}}}}})
			case 4:
				keeper.Put(Message{Epoch: stay, Body: Expect{Held: some()}})
			case 5:
				keeper.Put(Message{Body: Reset{}})
			case 6:
				deliver(t, &keeper, &worker)
			default:
				deliver(t, &worker, &keeper)
			}
		}
		keeper.Put(Message{Body: Reset{}})
		deliver(t, &keeper, &worker)
		worker.Put(Message{Epoch: 1, Body: Unstock{}})
		worker.Put(Message{Epoch: 2, Body: Unstock{}})
		expectNoBlocks(t, &keeper, &worker)
	}
}

func TestANewKeeperIsSentTheBlocksThatTheOldOneHad(t *testing.T) {
	var worker, old, next Line
	worker.Put(Message{Epoch: 1, Body: Checkpoint{Saved: savedOf(1, 2)}})
	deliver(t, &worker, &old)
	deliver(t, &old, &worker)
	worker.Put(Message{Epoch: 1, Body: Checkpoint{Saved: savedOf(1, 3)}})
	worker.Put(Message{Epoch: 1, Body: Checkpoint{Saved: savedOf(3, 2)}})
	worker.Restart(1, func(m Message) Body { return m.Body })
	heard, _ := deliver(t, &worker, &next)
	expectHeap(t, heard[0], 1, 3)
	expectHeap(t, heard[1], 3, 2)
}

func TestStockCountsUntilItIsAcknowledged(t *testing.T) {
	var worker, keeper Line
	worker.Put(Message{Epoch: 1, Body: Stock{wire.NewTracker(nil).Take([]byte("small"))[0]}})
	deliver(t, &worker, &keeper)
	if worker.Stocking() == 0 {
		t.Error("nothing is on its way")
	}
	deliver(t, &keeper, &worker)
	if worker.Stocking() != 0 {
		t.Errorf("%d bytes are still on their way", worker.Stocking())
	}
}

func TestACitationOfNothingIsRefused(t *testing.T) {
	for _, body := range []Body{Checkpoint{Saved: &wire.Checkpoint{Heap: wire.Heap{wire.Cite(wire.Hash{1})}}}, Stock{wire.Cite(wire.Hash{1})}, Release{[]Claims{{Count: 1}}}} {
		frame := Frame{Number: 1, Data: encode(nil, &Message{Epoch: 1, Body: body})}
		if new(Line).Accept(frame, func(m Message) { t.Errorf("it passed on %+v", m) }) == nil {
			t.Errorf("a %T gave no error", body)
		}
	}
}
