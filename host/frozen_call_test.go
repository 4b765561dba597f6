package host_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/wire"
)

// Each format leaves a call here that waits for its embedder. The test writes the current one if it is missing.
func TestWaitingCallsOfEveryFormatStillFinish(t *testing.T) {
	funcs := host.Funcs{"ask": func(string) (int, error) { return 0, host.ErrWaiting }}
	runtime, job := embedded(t, funcs, `fn flow(n: int) -> int { return n + ask("how many?") }`, host.Options{})
	path := func(format int) string { return fmt.Sprintf("testdata/waiting%d.gws", format) }
	if _, err := os.Stat(path(wire.Version)); err != nil {
		refused(host.Call[int](t.Context(), job, "flow", 40))(t, host.ErrWaiting.Error())
		t.Fatalf("writing %s, which must be committed: error %v", path(wire.Version), os.WriteFile(path(wire.Version), must(job.Save()), 0o666))
	}
	for format := 1; format <= wire.Version; format++ {
		job := must(runtime.Resume(must(os.ReadFile(path(format))), host.Options{}))
		defer job.Close()
		expect(job.Request())(t, host.Request{Name: "ask", Args: []any{"how many?"}})
		expect(0, job.Answer(2))(t, 0)
		expect(host.Result[int](t.Context(), job))(t, 42)
	}
}
