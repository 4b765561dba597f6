package worker_test

import (
	"encoding/binary"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/wire"
)

func letterAt(index int64) traffic.Mail {
	return traffic.Mail{Letter: wire.Letter{From: "1", Tag: "at", Value: binary.AppendVarint([]byte{byte(bytecode.Int)}, index)}}
}

func count[B traffic.Body](r *rig) (n int) {
	for _, m := range r.said {
		if _, is := m.Body.(B); is {
			n++
		}
	}
	return n
}

func hashOf(r *rig, saved *wire.Checkpoint) string {
	task := must(r.program.Load(saved, engine.Mode{}))
	defer task.Close()
	return task.VM().StateHash()
}

func TestALargeTaskSendsOnlyWhatHasChanged(t *testing.T) {
	r := newRigFor(t, "testdata/large.gw")
	r.tell(1, traffic.Start{Saved: r.start})
	r.tell(0, traffic.Settle{WithStates: true})
	first := said[traffic.Checkpoint](r).Saved
	if stocked := count[traffic.Stock](r); stocked < 96 || stocked != len(first.Heap) {
		t.Fatalf("%d of %d blocks went ahead of the first checkpoint", stocked, len(first.Heap))
	}
	r.tell(1, letterAt(400_000))
	r.tell(0, traffic.Settle{WithStates: true})
	second := said[traffic.Checkpoint](r).Saved
	if stocked := count[traffic.Stock](r); stocked > 3 || hashOf(r, second) == hashOf(r, first) {
		t.Errorf("after a change of one word, %d blocks were sent, or the state is the same", stocked)
	}
}

func TestATaskRunsOnWhileItsBlocksWaitForRoom(t *testing.T) {
	r := newRigFor(t, "testdata/large.gw")
	r.tell(1, traffic.Start{Saved: r.start})
	r.worker.Stocking(1 << 30)
	r.tell(0, traffic.Settle{WithStates: true})
	r.expect("")
	r.tell(1, letterAt(7))
	r.expect("Log Output")

	r.worker.Stocking(0)
	r.tell(0, traffic.Printed{})
	late := said[traffic.Checkpoint](r).Saved
	if count[traffic.Settled](r) != 1 || late.Marks.Mail+late.Marks.Printed+late.Marks.Log != 0 {
		t.Fatalf("the checkpoint has the marks %+v, or the worker has not settled", late.Marks)
	}
	r.tell(0, traffic.Hold{})
	r.tell(0, traffic.Settle{WithStates: true})
	r.expect("Checkpoint")
	want := hashOf(r, said[traffic.Checkpoint](r).Saved)

	r.tell(0, traffic.Go{})
	r.tell(2, traffic.Start{Saved: late, Since: &wire.Since{Mail: []wire.Letter{letterAt(7).Letter}}})
	r.tell(2, traffic.Leave{Move: 3})
	if hashOf(r, said[traffic.Offer](r).Saved) != want {
		t.Error("the late checkpoint and the letter since then lead to another state")
	}
}

func TestAMoveTakesThePlaceOfACheckpointThatIsUnderWay(t *testing.T) {
	r := newRigFor(t, "testdata/large.gw")
	r.tell(1, traffic.Start{Saved: r.start})
	r.worker.Stocking(1 << 30)
	r.tell(0, traffic.Settle{WithStates: true})
	r.tell(1, letterAt(7))
	r.tell(1, traffic.Leave{Move: 2})
	r.worker.Stocking(0)
	if count[traffic.Offer](r) != 1 || count[traffic.Settled](r) != 1 || said[traffic.Checkpoint](r).Saved.Marks.Mail != 1 {
		t.Fatalf("it said %d things, and lacks an offer or a fresh checkpoint", len(r.said))
	}
	r.tell(1, traffic.Drop{})
	r.expect("Unstock")
}
