package ledger

import (
	"reflect"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

const main = traffic.Main

type testLedger struct {
	*testing.T
	*Ledger[*Task]
}

func open(t *testing.T, saved *wire.Ledger) testLedger {
	return testLedger{t, New(saved, func() *Task { return new(Task) })}
}

// family has the main task and its children 1 and 2.
func family(t *testing.T) testLedger {
	l := open(t, &wire.Ledger{Live: []wire.Record{{Saved: *at(wire.Marks{})}}})
	l.apply(main, traffic.Spawn{Child: "1", Saved: at(wire.Marks{})}, traffic.Spawn{Child: "2", Saved: at(wire.Marks{}), After: []string{"1"}})
	return l
}

func at(marks wire.Marks) *wire.Checkpoint { return &wire.Checkpoint{State: []byte{1}, Marks: marks} }

func (l testLedger) apply(task string, changes ...traffic.Change) {
	l.Helper()
	for _, change := range changes {
		if !l.Apply(traffic.Entry{Task: task, Change: change}) {
			l.Fatalf("%#v was refused", change)
		}
		if err := l.Check(); err != nil {
			l.Fatalf("after %#v: %v", change, err)
		}
	}
}

func (l testLedger) save() *wire.Ledger { return l.Save((*Task).Saved) }

func (l testLedger) expect(got, want any) {
	l.Helper()
	if !reflect.DeepEqual(got, want) {
		l.Errorf("got %+v, want %+v", got, want)
	}
}

func TestACheckpointReplacesOnlyWhatCameBeforeIt(t *testing.T) {
	l := family(t)
	l.apply(main, traffic.Send{To: "1", Tag: "a"}, traffic.Send{To: "1", Tag: "b"})
	l.apply("1", traffic.Log{Answers: []byte("xyz")}, traffic.Output{Text: []byte("hello"), Sum: 7}, traffic.Cancel{Victim: "9", Sum: 8})
	// This task repeats lost work, and has yet to come to its output and its cancel again.
	l.apply("1", traffic.Checkpoint{Saved: at(wire.Marks{Log: 2, Mail: 1})})
	l.expect(l.save().Live[1].Since, wire.Since{
		Log: []byte("z"), Mail: []wire.Letter{{Tag: "b"}}, Effects: 1, Printed: 5, Sums: wire.Sums{Effects: 8, Printed: 7},
	})
}

func TestAnEntryThatDoesNotFitChangesNothing(t *testing.T) {
	l := family(t)
	l.apply("1", traffic.Log{Answers: []byte("xy")}, traffic.Checkpoint{Saved: at(wire.Marks{Log: 1})})
	before := l.save()
	for name, entry := range map[string]traffic.Entry{
		"an effect of no task":           {Task: "7", Change: traffic.Send{To: "1"}},
		"a second spawn of a task":       {Task: "2", Change: traffic.Spawn{Child: "1", Saved: at(wire.Marks{})}},
		"a child with a past":            {Change: traffic.Spawn{Child: "3", Saved: at(wire.Marks{Log: 1})}},
		"a checkpoint before the log":    {Task: "1", Change: traffic.Checkpoint{Saved: at(wire.Marks{})}},
		"a checkpoint beyond the log":    {Task: "1", Change: traffic.Checkpoint{Saved: at(wire.Marks{Log: 3})}},
		"a checkpoint beyond the mail":   {Task: "1", Change: traffic.Checkpoint{Saved: at(wire.Marks{Log: 1, Mail: 1})}},
		"an ending of the main task":     {Change: traffic.Ended{}},
		"a heeding of what did not fail": {Task: "1", Change: traffic.Heeded{}},
	} {
		if l.Apply(entry) || !reflect.DeepEqual(l.save(), before) {
			t.Errorf("%s was taken", name)
		}
	}
}

func TestForgettingKeepsTheMarksAndSparesWhatWasSaved(t *testing.T) {
	l := family(t)
	l.apply(main, traffic.Send{To: "1", Tag: "a"})
	saved := l.save()
	l = open(t, saved)
	l.apply("1", traffic.Log{Answers: []byte("xy")}, traffic.Forgotten{Log: true, Mail: true})
	l.apply(main, traffic.Send{To: "1", Tag: "b"})
	task := l.Task("1")
	l.expect(task.Marks(), wire.Marks{Log: 2, Mail: 2})
	l.expect(task.Since(task.WithoutState()).Mail, []wire.Letter{{Tag: "b"}})
	l.expect(task.Covers(at(wire.Marks{})), false)
	l.expect(saved.Live[1].Since.Mail, []wire.Letter{{Tag: "a"}})
}

func TestAFailureIsHeededOnce(t *testing.T) {
	l, failure := family(t), &wire.Failure{Message: "no"}
	l.apply("1", traffic.Ended{Failure: failure, Unheeded: true})
	l.apply("2", traffic.Ended{Unheeded: true}) // With no failure there is nothing to heed.
	l.expect(l.Unheeded(), []wire.Ending{{ID: "1", Failure: failure, Unheeded: true}})
	l.apply("1", traffic.Heeded{})
	l.expect(l.Apply(traffic.Entry{Task: "1", Change: traffic.Heeded{}}), false)
	l.expect(l.Failures(), []wire.Ending{{ID: "1", Failure: failure}})
}

func TestPruningKeepsTheNamedEndingsAndAllSteps(t *testing.T) {
	l := family(t)
	for count := uint64(3); count <= 200; count++ {
		id := traffic.Child(main, count)
		l.apply(main, traffic.Spawn{Child: id, Saved: at(wire.Marks{})})
		l.apply(id, traffic.Ended{Result: []byte(id), Steps: 2, NativeSteps: 1})
	}
	l.apply(main, traffic.Checkpoint{Saved: at(wire.Marks{Children: 198})})
	l.expect(slices.Sorted(l.EndedSinceCheckpoint), []string{"199", "200"})
	l.apply(main, traffic.Pruned{Kept: []string{"130", "9", "999"}})
	saved := l.save()
	l.expect(saved.Ended, []wire.Ending{{ID: "9", Result: []byte("9")}, {ID: "130", Result: []byte("130")}})
	l.expect([]uint64{saved.Steps, saved.NativeSteps}, []uint64{396, 198})
	l.expect(open(t, saved).save(), saved)
}

func TestCheckFindsEachBrokenInvariant(t *testing.T) {
	for name, spoil := range map[string]func(l testLedger){
		"no main task":       func(l testLedger) { delete(l.live, main) },
		"live and ended":     func(l testLedger) { l.ended.Put("1", Ending{}) },
		"a gap in the log":   func(l testLedger) { l.Task("1").logMark++ },
		"a gap in the mail":  func(l testLedger) { l.Task("1").mailMark++ },
		"uncounted effects":  func(l testLedger) { l.Task("1").saved.Marks.Effects++ },
		"started too soon":   func(l testLedger) { l.Task("2").epoch++ },
		"miscounted endings": func(l testLedger) { l.ended.size++ },
	} {
		l := family(t)
		spoil(l)
		if l.Check() == nil {
			t.Errorf("%s is not found", name)
		}
	}
}
