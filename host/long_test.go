package host

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/vm"
)

// longWork is what the instructions below work on. Making it takes few steps.
const longWork = `
type Node { next: [Node], name: str }
let words = "Bar tailed  godwit\r\n" * 15_000
let greek = "ΟΔΟΣ και Σ. " * 10_000
let big = "ab" * 2_000_000
let ints = [7] * 500_000
let more_ints = ints * 2
fn wedge(xs: [int]) -> int { xs.insert(500_000, 1); return len(xs) }
let row = [1.5] * 300
let grid = [row] * 300
let ring = Node(next=[], name="r")
ring.next = [ring] * 10_000
let keyed = {big: 1}
let loose: any = keyed
let pairs = {(1, big): 2}
let table: {int: [int]} = {}
for i in 0..2500 { table[i] = [i] }
`

// longInstructions holds an expression for each kind of long instruction, and the value that it must have.
var longInstructions = map[string]string{
	`len(re.replace("(\\w+) (\\w+)", "$2-$1!", words))`: "315000",
	`len(re.find_all("god\\w+", words))`:                "15000",
	`len(re.split("\\s+", words))`:                      "45001",
	`re.matches("\\w+x", words)`:                        "false",
	`re.find("\\d", words + "7")`:                       "7",
	`re.groups("(\\w)(\\d)", words + "x7")`:             `["x7", "x", "7"]`,
	`re.matches("a{1000}" * 150, "b")`:                  "false",
	`len(words.split())`:                                "45000",
	`len(words.split("  "))`:                            "15001",
	`len(words.lines())`:                                "15000",
	`len(greek.chars())`:                                "120000",
	`len(big.join(["", "", ""]))`:                       "8000000",
	`len(words.replace("tailed", "x"))`:                 "225000",
	`words.upper()[299980:]`:                            "BAR TAILED  GODWIT\r\n",
	`greek.lower().count("οδος και σ. ")`:               "10000",
	`(" " * 200_000 + "x" + "\u{a0}" * 200_000).trim()`: "x",
	`big.find("bb")`:                                    "-1",
	`big.count("a")`:                                    "2000000",
	`big.ends_with(big[2:])`:                            "true",
	`len(greek.bytes().str())`:                          "200000",
	`len(words.bytes().hex())`:                          "600000",
	`len(f"{greek:>1000000}")`:                          "1080000",
	`int("0" * 50_000 + "12")`:                          "12",
	`float("0.5" + "0" * 50_000)`:                       "0.5",
	`len(json.encode(grid))`:                            "450600",
	`len(json.encode(words))`:                           "330002",
	`len(json.parse("[" + "1, " * 5000 + "1]"))`:        "5001",
	`len(json.decode[str]("\"" + greek + "\""))`:        "200000",
	`hash.sha256("a" * 1_000_000)`:                      "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
	`hash.crc32(big)`:                                   "1785357387",
	`len(time.format(0.0, "%Y" * 10_000))`:              "40000",
	`len(str(grid))`:                                    "450600",
	`len(str(ring))`:                                    "50021",
	`len(str([greek]))`:                                 "200004",
	`grid == [row] * 300`:                               "true",
	`grid < [row] * 301`:                                "true",
	`[big] == [big]`:                                    "true",
	`len(copy(ring).next[5].next)`:                      "10000",
	`copy(table)[2499]`:                                 "[2499]",
	`len(ints * 2)`:                                     "1000000",
	`len(ints + ints)`:                                  "1000000",
	`len(ints[1:])`:                                     "499999",
	`len(big * 2)`:                                      "8000000",
	`len("x" + big)`:                                    "4000001",
	`big == big`:                                        "true",
	`(1, big) == (1, big)`:                              "true",
	`big < big`:                                         "false",
	`[big, big].count(big)`:                             "2",
	`["a", big].index(big)`:                             "1",
	`len(set([big, big]))`:                              "1",
	`keyed[big]`:                                        "1",
	`keyed.get(big)`:                                    "1",
	`keyed.remove(big)`:                                 "1",
	`big in keyed`:                                      "true",
	`loose[big]`:                                        "1",
	`pairs[(1, big)]`:                                   "2",
	`keyed == keyed`:                                    "true",
	`more_ints.remove_at(500_000)`:                      "7",
	`wedge(more_ints)`:                                  "1000001",
	`grow([1], ints)`:                                   "500001",
}

// A longRun is a job that has been run up to a call of mark, just before a long instruction.
type longRun struct {
	*Job
	runtime *Runtime
	options Options
	out     strings.Builder
	start   uint64 // Its steps until then.
}

func startLong(t *testing.T, expression string, options Options) *longRun {
	r := &longRun{runtime: check(NewRuntime(Funcs{"mark": func() error { return ErrWaiting }}))(t), options: options}
	source := longWork + "fn grow(xs: [int], more: [int]) -> int { xs.extend(more); return len(xs) }\n" +
		"fn work() { print(" + expression + ") }\nmark()\nwork()"
	r.options.Stdout, r.options.Seed = &r.out, new(int64(1))
	r.Job = check(check(r.runtime.Compile(source))(t).Start(r.options))(t)
	t.Cleanup(func() { r.Close() })
	if err := r.Run(t.Context()); !errors.Is(err, ErrWaiting) {
		t.Fatal(err)
	}
	if err := r.Answer(nil); err != nil {
		t.Fatal(err)
	}
	r.start = r.Stats().Steps
	return r
}

// finish runs on in slices, calls pause after each, and returns the steps since the mark.
func (r *longRun) finish(t *testing.T, slice uint64, want string, pause func()) uint64 {
	t.Helper()
	for !check(r.RunFor(t.Context(), slice))(t) {
		pause()
	}
	if got := r.out.String(); got != want+"\n" {
		t.Errorf("it printed %q, not %q", got, want)
	}
	return r.Stats().Steps - r.start
}

func TestLongInstructionsTakeTheSameStepsHoweverTheyAreStopped(t *testing.T) {
	notUnderRaceDetector(t)
	for expression, want := range longInstructions {
		t.Run(expression, func(t *testing.T) {
			t.Parallel()
			steps := startLong(t, expression, Options{Engine: vm.EngineInterp}).finish(t, vm.Forever, want, nil)
			if steps < 2000 {
				t.Fatalf("it was charged only %d steps", steps)
			}

			var hashes []string
			saved := startLong(t, expression, Options{Engine: vm.EngineEager})
			pause := func() {
				hashes = append(hashes, saved.Inspect().StateHash)
				check(saved.Save())(t)
				if got, due := saved.Stats().Steps-saved.start, uint64(len(hashes))*(steps/3+1); got != due {
					t.Errorf("it paused at step %d, not %d", got, due)
				}
			}
			if got := saved.finish(t, steps/3+1, want, pause); got != steps || len(hashes) != 2 {
				t.Fatalf("with %d saves it took %d steps, not %d", len(hashes), got, steps)
			}

			moved := startLong(t, expression, Options{})
			pause = func() {
				snapshot := check(moved.Save())(t)
				moved.Close()
				moved.Job = check(moved.runtime.Resume(snapshot, moved.options))(t)
				if moved.Inspect().StateHash != hashes[0] {
					t.Error("the state differs from that of the task that stayed")
				}
				hashes = hashes[1:]
			}
			if got := moved.finish(t, steps/3+1, want, pause); got != steps {
				t.Errorf("with moves it took %d steps, not %d", got, steps)
			}
		})
	}
}

func TestSmallCallsCostOneStep(t *testing.T) {
	base := startLong(t, `len("")`, Options{}).finish(t, vm.Forever, "0", nil)
	for expression, want := range map[string]string{
		`len(re.replace("(\\w+) (\\w+)", "$2 $1", words[:200]))`: "200",
		`len(words[:2000].split())`:                              "300",
		`big.find("ba")`:                                         "1",
		`len(str(row).upper())`:                                  "1500",
	} {
		if got := startLong(t, expression, Options{}).finish(t, vm.Forever, want, nil); got != base+1 {
			t.Errorf("%s took %d steps", expression, got-base)
		}
	}
}

// endless holds instructions that would take hours, on little data.
var endless = []string{
	`re.matches("(a|b){1000}c" * 100, "ab" * 2_000_000)`,
	`re.replace("a*b|a", "x", "a" * 3_000_000)`,
	`[[[0.5] * 100_000] * 100_000] * 100_000 < [[[0.5] * 100_000] * 100_000] * 100_000`,
	`len(set(["a" * 8_000_000] * 90_000))`,
	`(["a" * 8_000_000] * 90_000).count("a" * 8_000_000)`,
	`["a" * 8_000_000] * 1_000_000 == ["a" * 8_000_000] * 1_000_000`,
}

func TestEndlessInstructionsStopAtTheLimitOfSteps(t *testing.T) {
	runtime := check(NewRuntime(nil))(t)
	for _, expression := range endless {
		for name, engine := range engines {
			job := check(check(runtime.Compile("return " + expression))(t).Start(Options{MaxSteps: 100_000, Engine: engine}))(t)
			failure, _ := errors.AsType[*Failure](job.Run(t.Context()))
			if failure == nil || failure.Kind != KindSteps || job.Stats().Steps != 100_000 {
				t.Errorf("%s on %s: %v after %d steps", expression, name, failure, job.Stats().Steps)
			}
			job.Close()
		}
	}
}

func TestEndlessInstructionsStopWhenTheContextEnds(t *testing.T) {
	for _, expression := range endless {
		ctx, cancel := context.WithCancel(t.Context())
		job := check(check(check(NewRuntime(nil))(t).Compile("return " + expression))(t).Start(Options{}))(t)
		check(job.RunFor(ctx, 100_000))(t)
		go func() {
			defer cancel()
			for job.Stats().Steps <= 100_000 { // The run has gone on inside the instruction.
				time.Sleep(time.Millisecond)
			}
		}()
		if err := job.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", expression, err)
		}
		check(job.Save())(t)
		job.Close()
	}
}

func TestAnotherCallDropsOneThatIsInsideALongInstruction(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	runtime := check(NewRuntime(Funcs{"cancel_soon": func() { time.AfterFunc(20*time.Millisecond, cancel) }}))(t)
	job := check(check(runtime.Compile(`
let row = [1]
let cube = [[[row] * 1000] * 1000] * 1000
fn show() -> str { cancel_soon(); return str(cube) }
fn peek() -> str { cube.clear(); return str([[cube], [cube]]) + str(row) }`))(t).Start(Options{}))(t)
	defer job.Close()
	if _, err := Call[string](ctx, job, "show"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// A list that the printer had left marked as open would be shown as "...".
	if got := check(Call[string](t.Context(), job, "peek"))(t); got != "[[[]], [[]]][1]" {
		t.Error(got)
	}
}
