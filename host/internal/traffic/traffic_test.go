package traffic

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/wire"
)

// fill gives every field a value of its own.
func fill(v reflect.Value, count *uint64) {
	*count++
	switch n := *count%100 + 1; {
	case v.Type() == reflect.TypeFor[*wire.Block]():
		v.Set(reflect.ValueOf(wire.NewTracker(nil).Take([]byte{byte(n)})[0]))
	case v.CanUint():
		v.SetUint(n)
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) / 4)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(n))
	case v.Type() == reflect.TypeFor[Point]():
		v.Set(reflect.ValueOf(End{Result: []byte("done")}))
	case v.Kind() == reflect.Interface:
		v.Set(reflect.ValueOf(Cancel{Victim: "2"}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), count)
		fill(v.Index(1), count)
	default:
		for _, field := range v.Fields() {
			fill(field, count)
		}
	}
}

func filled(kind Body) Message {
	body := reflect.New(reflect.TypeOf(kind)).Elem()
	fill(body, new(uint64))
	return Message{Task: "3/1", Epoch: 7, Spent: 1 << 40, Body: body.Interface()}
}

var full = filled(Arrive{})

func TestEveryKindComesThroughWholeOrNotAtAll(t *testing.T) {
	for _, kind := range kinds {
		sent := filled(kind)
		data := encode(nil, &sent)
		var got []Message
		err := Unpack(data, func(m Message) { got = append(got, m) })
		if err != nil || !reflect.DeepEqual(got, []Message{sent}) {
			t.Errorf("%T: sent %+v, and got %+v with error %v", kind, sent, got, err)
		}
		for size := 1; size < len(data); size++ {
			if Unpack(data[:size], func(Message) {}) == nil {
				t.Errorf("%T: %d of %d bytes were taken for a message", kind, size, len(data))
			}
		}
	}
}

// A kind that is not listed would work at home, and fail only on another host.
func TestEveryDeclaredKindIsListed(t *testing.T) {
	for _, name := range []string{"message.go", "entry.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			group, ok := node.(*ast.GenDecl)
			if !ok || group.Tok != token.TYPE || !group.Lparen.IsValid() {
				continue
			}
			for _, spec := range group.Specs {
				declared := spec.(*ast.TypeSpec).Name.Name
				if !slices.ContainsFunc(kinds, func(kind Body) bool { return reflect.TypeOf(kind).Name() == declared }) {
					t.Errorf("%s is not in kinds", declared)
				}
			}
		}
	}
}

func TestWhatNoSenderCouldMeanIsRefused(t *testing.T) {
	head := func(kind Body) []byte { return encode(nil, &Message{Body: filled(kind).Body})[:4] }
	for name, data := range map[string][]byte{
		"an unknown kind":              {0, 0, 0, byte(len(kinds))},
		"a start with no checkpoint":   encode(nil, &Message{Body: Start{}}),
		"a progress that is no number": encode(nil, &Message{Body: Status{[]TaskStatus{{Done: math.NaN()}}}}),
		"an exit code above a byte":    append(head(Exit{}), 0, 0, 0, 0x80, 2),
		"a copy of what is no change":  append(head(Copy{}), 1, 0, head(Bye{})[3]),
		"a list longer than the frame": append(head(Status{}), 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f),
	} {
		if Unpack(data, func(m Message) { t.Errorf("%s gave %+v", name, m) }) == nil {
			t.Errorf("%s gave no error", name)
		}
	}
}

func TestTheFactsInFormatOneAreKept(t *testing.T) {
	saved, failure := &wire.Checkpoint{State: []byte{1}}, &wire.Failure{Kind: "k"}
	old, want := wire.NewWriter(nil).InFormat(1), []Body{}
	for _, c := range []struct {
		message1
		want Body
	}{
		{message1{Kind: 51, Peer: "1", Text: "a", Count: 9, Names: []string{"2"}, Saved: saved}, Spawn{Child: "1", On: "a", Memory: 9, After: []string{"2"}, Saved: saved}},
		{message1{Kind: 52, Peer: "1", Text: "tag", Body: []byte{2}, Count: 4}, Send{To: "1", Tag: "tag", Value: []byte{2}}},
		{message1{Kind: 53, Peer: "1"}, Cancel{Victim: "1"}},
		{message1{Kind: 54, Body: []byte{3}}, Log{Answers: []byte{3}}},
		{message1{Kind: 55, Peer: "1"}, nil},
		{message1{Kind: 61, Saved: saved}, Checkpoint{Saved: saved}},
		{message1{Kind: 61, Saved: saved, Flag: true}, nil},
		{message1{Kind: 65, Failure: failure, Flag: true}, End{Failure: failure, Fatal: true}},
		{message1{Kind: 66, Body: []byte{3}}, Exit{Code: 3}},
		{message1{Kind: 86, Failure: failure}, Full{Failure: failure}},
	} {
		(&coder{Coder: old}).code(reflect.ValueOf(&c.message1).Elem())
		if c.want != nil {
			want = append(want, c.want)
		}
	}
	data, err := MigrateUnheard(encode(nil, &spooled{Acked: 5, Frames: [][]byte{old.Data()}}), 1)
	var said spooled
	if err != nil || !newReader(data).decode(&said) || said.Acked != 5 {
		t.Fatalf("got %+v and error %v", said, err)
	}
	var got []Body
	err = Unpack(said.Frames[0], func(m Message) { got = append(got, m.Body) })
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and error %v", got, err)
	}
}

func TestAFrameThatComesTwiceCountsOnce(t *testing.T) {
	var near, far Line
	near.Put(full)
	frame, _ := near.Next()
	var got []Message
	for range 2 {
		if err := far.Accept(frame, func(m Message) { got = append(got, m) }); err != nil {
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

func TestIDsSortAsATree(t *testing.T) {
	want := []string{Main, "1", "2", "2/1", "2/10", "2/10/1", "10"}
	got := slices.Clone(want)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
	slices.SortFunc(got, CompareIDs)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
