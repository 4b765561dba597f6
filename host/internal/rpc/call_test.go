package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// serving starts a process on loopback that has those routes, and returns the way to it.
func serving(t *testing.T, routes ...Route) (*Dialer, membership.Entry) {
	t.Helper()
	c := Open(t.TempDir())
	port, err := c.OpenPort(Loopback)
	if err != nil {
		t.Fatal(err)
	}
	entry := membership.Entry{ID: membership.NewID(), Kind: membership.Job, Name: "test", Address: port.Address()}
	listener, err := c.Listen(port, entry, Routes(routes).Serve)
	if err != nil {
		t.Fatal(err)
	}
	d := c.PlainDialer()
	t.Cleanup(func() {
		d.Close()
		listener.Close(0)
	})
	return d, entry
}

func TestARequestBringsItsAddressAndInterimsComeInOrder(t *testing.T) {
	d, to := serving(t, Handle(func(call *Call, request Move) (Moved, error) {
		call.Send(Moving{Sent: 1})
		call.Send(Warning{"slow"})
		call.Send(Moving{Sent: 2})
		return Moved{Why: fmt.Sprint(call.Job, " ", call.Task, " ", request.Host, " ", request.DryRun)}, nil
	}))
	var heard []string
	request := ForJob("sim", "3", Move{Host: "north", DryRun: true})
	_, moved, err := AskStream(t.Context(), d, to, request, 0, On(func(m Moving) error {
		heard = append(heard, fmt.Sprint(m.Sent))
		return nil
	}), On(func(m Warning) error {
		heard = append(heard, m.Text)
		return nil
	}))
	if err != nil || moved.Why != "sim 3 north true" || !slices.Equal(heard, []string{"1", "slow", "2"}) {
		t.Errorf("got %+v after %q, and %v", moved, heard, err)
	}
	if _, err := Ask(t.Context(), d, to, request, 0); err == nil || err.Error() != `it has sent "Moving" in place of "Moved"` {
		t.Errorf("a message that nothing takes gave %v", err)
	}
}

func TestARefusalKeepsItsHintAndCause(t *testing.T) {
	d, to := serving(t, Handle(func(*Call, Kill) (Done, error) {
		return Done{}, fmt.Errorf("point 3: %w", hint.Errorf("%w: 7", keeper.ErrNoTask).Suggest("list them"))
	}))
	_, err := Ask(t.Context(), d, to, Kill{}, 0)
	if !IsRefusal(err) || !errors.Is(err, keeper.ErrNoTask) || errors.Is(err, keeper.ErrOver) {
		t.Fatalf("got %#v", err)
	}
	if got := hint.Of(err); got.Text != "point 3: no such task: 7" || got.Hint != "list them" {
		t.Errorf("got %q and %q", got.Text, got.Hint)
	}
	if got, ok := errors.AsType[*keeper.HostError](err); !ok || got.Hint != "list them" {
		t.Errorf("as a HostError it is %#v", got)
	}
}

func TestWhatCannotBeServedIsRefused(t *testing.T) {
	d, to := serving(t, Handle(func(*Call, TimeStep) (StepTime, error) { return StepTime{math.NaN()}, nil }))
	refused := func(err error, want string) {
		t.Helper()
		if !IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v in place of a refusal with %q", err, want)
		}
	}
	_, err := Ask(t.Context(), d, to, Describe{}, 0)
	refused(err, `it does not know the request "Describe"`)
	_, err = Ask(t.Context(), d, to, TimeStep{}, 0)
	refused(err, "NaN")
	to.ID = membership.NewID()
	_, err = Ask(t.Context(), d, to, TimeStep{}, 0)
	refused(err, "another process has its port")
}

func TestSilenceAndHangingUpAreNoRefusals(t *testing.T) {
	d, to := serving(t,
		HandleStream(func(*Call, Kill, func(Done)) error { return nil }),
		HandleStream(func(call *Call, _ Drain, _ func(Done)) error { return call.AwaitDone() }))
	if _, err := Ask(t.Context(), d, to, Kill{}, 0); !errors.Is(err, ErrStopped) || IsRefusal(err) {
		t.Errorf("hanging up gave %v", err)
	}
	if _, err := Ask(t.Context(), d, to, Drain{}, 10*time.Millisecond); !errors.Is(err, link.ErrSilent) || IsRefusal(err) {
		t.Errorf("silence gave %v", err)
	}
}

func TestAnAnswerMayBeLongerThanAHead(t *testing.T) {
	tasks := slices.Repeat(Tasks{{ID: strings.Repeat("x", 1<<20)}}, 17)
	d, to := serving(t, Handle(func(*Call, List) (Tasks, error) { return tasks, nil }))
	got, err := Ask(t.Context(), d, to, List{}, 0)
	if err != nil || len(got) != len(tasks) || got[16].ID != tasks[16].ID {
		t.Errorf("got %d tasks, and %v", len(got), err)
	}
}

func TestFramesArriveWholeAndEndWithEOF(t *testing.T) {
	sent := traffic.Frame{Number: 3, Heard: 2, Data: []byte{0xff, 0, '"'}}
	d, to := serving(t, HandleStream(func(call *Call, _ Visit, reply func(Visited)) error {
		reply(Visited{})
		Frames{call.Channel}.Send(sent)
		return nil
	}))
	c, _, err := AskStream(t.Context(), d, to, Visit{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if got, err := (Frames{c}).Receive(); err != nil || got.Number != 3 || got.Heard != 2 || !bytes.Equal(got.Data, sent.Data) {
		t.Errorf("got %+v, and %v", got, err)
	}
	if _, err := (Frames{c}).Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("the end gave %v", err)
	}
}

func TestALongStreamArrivesWhole(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456\xff"), PaceEvery/3)
	d, to := serving(t, Handle(func(call *Call, _ Fetch) (Done, error) {
		for piece := range slices.Chunk(sent, PaceEvery/5) {
			if _, err := call.Write(piece); err != nil {
				return Done{}, err
			}
		}
		return Done{}, nil
	}))
	c, err := Reach(t.Context(), d, to, Fetch{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(c, got); err != nil || !bytes.Equal(got, sent) || c.AwaitDone() != nil {
		t.Errorf("it came changed, with the error %v", err)
	}
}

// The reader of a stream knows its end by what it has read, and goes on to say something else.
func TestAStreamMayEndJustWhereItsWriterWouldWait(t *testing.T) {
	d, to := serving(t, HandleStream(func(call *Call, _ Copy, reply func(Done)) error {
		reply(Done{})
		if _, err := call.Write(make([]byte, PaceEvery)); err != nil {
			return err
		}
		copied, err := Await[Copied](call.Channel)
		call.Send(copied)
		return err
	}))
	c, _, err := AskStream(t.Context(), d, to, Copy{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := io.ReadFull(c, make([]byte, PaceEvery)); err != nil {
		t.Fatal(err)
	}
	c.Send(Copied{Last: true})
	if echo, err := Await[Copied](c); err != nil || !echo.Last {
		t.Errorf("got %+v, and %v", echo, err)
	}
}
