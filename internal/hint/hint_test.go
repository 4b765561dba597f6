package hint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestAHintOutlivesWrapping(t *testing.T) {
	cause := Errorf("cannot read %s: %w", "a.gw", &fs.PathError{Op: "open", Path: "a.gw", Err: fs.ErrNotExist}).Suggest("check %d%%", 100)
	const text = "cannot read a.gw: open a.gw: file does not exist"
	for _, c := range []struct {
		err        error
		text, hint string
	}{
		{cause, text, "check 100%"},
		{fmt.Errorf("point 3: %w", cause), "point 3: " + text, "check 100%"},
		{Errorf("cannot move: %w; it goes on", cause), "cannot move: " + text + "; it goes on", "check 100%"},
		{Errorf("(%w)", fmt.Errorf("twice: %w", cause)), "(twice: " + text + ")", "check 100%"},
		{Errorf("%w", cause).Suggest("or else"), text + "\nhint: check 100%", "or else"},
		{errors.Join(cause, errors.New("and more")), text + "\nhint: check 100%\nand more", ""},
	} {
		got := Of(c.err)
		if got.Text != c.text || got.Hint != c.hint || got.Error() != c.err.Error() {
			t.Errorf("%q came apart as %q and %q", c.err, got.Text, got.Hint)
		}
		if _, ok := errors.AsType[*fs.PathError](got); !ok || !errors.Is(got, fs.ErrNotExist) {
			t.Errorf("%q has lost its cause", c.err)
		}
	}
}

func TestTextIsNotSearchedForAHint(t *testing.T) {
	if got := Of(errors.New("a file named\nhint: this")); got.Hint != "" {
		t.Errorf("found the hint %q", got.Hint)
	}
	if Of(nil) != nil {
		t.Error("no error became one")
	}
}

func TestJSONKeepsTheHint(t *testing.T) {
	data, err := json.Marshal(Of(Errorf("it is full").Suggest("make room")))
	if err != nil || string(data) != `{"text":"it is full","hint":"make room"}` {
		t.Fatalf("got %s, %v", data, err)
	}
	var back Error
	if err := json.Unmarshal(data, &back); err != nil || back.Error() != "it is full\nhint: make room" {
		t.Errorf("got %q, %v", &back, err)
	}
}
