package dap

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	protocol "github.com/google/go-dap"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
)

func open(launch Launch, stdout, _ io.Writer) (*debugger.Debugger, error) {
	program, err := host.Compile(launch.Program, nil)
	if err != nil {
		return nil, err
	}
	job, _ := program.Start(host.Options{})
	defer job.Close()
	snapshot, _ := job.Save()
	saved, err := solo.Load(snapshot)
	if err != nil {
		return nil, err
	}
	return debugger.New(saved, saved.Program, solo.Main, solo.Options{Stdout: stdout})
}

type editor struct {
	*testing.T
	to   io.Writer
	from *bufio.Reader
	path string
}

func newEditor(t *testing.T, source string) *editor {
	requests, to := io.Pipe()
	from, responses := io.Pipe()
	served := make(chan error)
	go func() { served <- Serve(t.Context(), requests, responses, Options{Open: open, Describe: error.Error}) }()
	t.Cleanup(func() {
		_, _ = to.Close(), from.Close()
		<-served
	})
	path := filepath.Join(t.TempDir(), "main.gw")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	quoted, _ := json.Marshal(path)
	return &editor{t, to, bufio.NewReader(from), string(quoted)}
}

// ask sends a request, in which PATH stands for the program's, and expects a message that holds each of wants in turn.
func (e *editor) ask(command, arguments string, wants ...string) {
	e.Helper()
	request := fmt.Appendf(nil, `{"seq": 1, "type": "request", "command": %q, "arguments": {%s}}`, command, strings.ReplaceAll(arguments, "PATH", e.path))
	if err := protocol.WriteBaseMessage(e.to, request); err != nil {
		e.Fatal(err)
	}
	for _, want := range wants {
		if got, err := protocol.ReadBaseMessage(e.from); err != nil || !strings.Contains(string(got), want) {
			e.Fatalf("after %s came %s (%v), and not %s", command, got, err, want)
		}
	}
}

const ok = `"success":true`

func TestASession(t *testing.T) {
	e := newEditor(t, `type P { x: int, tags: [str] }
fn fail(p: P) -> int {
    p.x += 1
    return p.x // 0
}
let p = P(1, ["a", "b", "c"])
print("go")
await spawn fail(p)
`)
	e.ask("initialize", "", `"supportsStepBack":true`, `"initialized"`)
	e.ask("stackTrace", `"threadId": 1`, "no program has been launched")
	e.ask("fly", "", `"success":false`)
	e.ask("setBreakpoints", `"source": {"path": PATH}, "breakpoints": [{"line": 2, "condition": "p.x == 1"}, {"line": 50}]`, `"verified":false`)
	e.ask("launch", "", "needs a")
	e.ask("launch", `"program": PATH, "stopOnEntry": true`, ok, `"verified":true`, "no code from line 50")
	e.ask("configurationDone", "", ok, `"reason":"entry"`)
	e.ask("continue", `"threadId": 1`, ok, `"output":"go\n"`, `"reason":"breakpoint","threadId":2`)
	e.ask("threads", "", `{"id":2,"name":"task 1"}`)
	e.ask("stackTrace", `"threadId": 2`, `"line":3`)
	e.ask("scopes", `"frameId": 1`, `"Locals"`)
	e.ask("variables", `"variablesReference": 1`, `"name":"p","value":"P(x=1, `)
	e.ask("variables", `"variablesReference": 3`, `"indexedVariables":3`)
	e.ask("variables", `"variablesReference": 4, "start": 2, "count": 5`, `[{"name":"2","value":"\"c\""`)
	e.ask("evaluate", `"expression": "p.tags.pop() + p.tags[0]", "frameId": 1`, `"result":"\"ca\""`)
	e.ask("evaluate", `"expression": "len(p.tags)", "frameId": 1`, `"result":"3"`)
	e.ask("continue", `"threadId": 2`, ok, "by zero", `"reason":"exception"`)
	e.ask("variables", `"variablesReference": 3`, "no longer there")
	e.ask("exceptionInfo", `"threadId": 2`, `"exceptionId":"zero"`)
	e.ask("evaluate", `"expression": ":changed p.x", "context": "repl"`, ok, "from 1 to 2", `"reason":"data breakpoint"`)
	e.ask("reverseContinue", `"threadId": 2`, ok, `"reason":"breakpoint"`)
	e.ask("continue", `"threadId": 2`, ok, "by zero", `"reason":"exception"`)
	e.ask("continue", `"threadId": 2`, ok, "by zero", `"reason":"exception","threadId":1`)
	e.ask("continue", `"threadId": 1`, ok, "by zero", `"exitCode":1`, `"terminated"`)
	e.ask("disconnect", "", ok)
}

func TestARunningProgramTakesBreakpointsAndPauses(t *testing.T) {
	e := newEditor(t, "let n = 0\nprint(n)\nwhile true {\n    n += 1\n}\n")
	e.ask("initialize", "", ok, `"initialized"`)
	e.ask("launch", `"program": PATH`, ok)
	e.ask("configurationDone", "", ok, `"output":"0\n"`)
	e.ask("stackTrace", `"threadId": 1`, "is running")
	e.ask("pause", `"threadId": 1`, ok, `"reason":"pause"`)
	e.ask("continue", `"threadId": 1`, ok)
	e.ask("setBreakpoints", `"source": {"path": PATH}, "breakpoints": [{"line": 4}]`, `"verified":true`, `"reason":"breakpoint"`)
	e.ask("setBreakpoints", `"source": {"path": PATH}`, ok)
	e.ask("stepOut", `"threadId": 1`, ok)
	e.ask("disconnect", "", ok)
}
