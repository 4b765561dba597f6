package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect F.gws|JOB|TASK",
		Short: "Show where a snapshot or a running job stands, its variables, and what fills its heap",
		Example: `  godwit inspect sim.gws
  godwit inspect sim.gws --task 3 --json
  godwit inspect sim.gws --var energies --json
  godwit inspect sim/3`,
		Args: arguments(1, 1),
	}
	asJSON := jsonFlag(cmd)
	task := cmd.Flags().String("task", "", "show the task with this `ID`, such as 3, in place of the main task")
	name := cmd.Flags().String("var", "", "print only the variable `NAME`, whole")
	frame := cmd.Flags().Int("frame", 0, "with --var, look in call `N`, where 0 is the innermost (default the first that has it)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("frame") {
			frame = nil
		} else if !cmd.Flags().Changed("var") {
			return hint.Errorf("--frame is for --var").Suggest("add --var NAME, or leave it out to see all calls")
		}
		snapshot, task, err := readSnapshot(cmd.Context(), args[0], *task)
		if err == nil && cmd.Flags().Changed("var") {
			return aboutFile(args[0], showVariable(snapshot, task, frame, *name, *asJSON))
		}
		var in host.Inspection
		if err == nil {
			in, err = host.InspectSnapshot(snapshot, strings.TrimPrefix(task, "main"))
		}
		if err != nil {
			return aboutFile(args[0], err)
		}
		if *asJSON {
			return writeJSON(os.Stdout, newInspectReport(in))
		}
		return show(describeInspection(in))
	}
	return cmd
}

// showVariable looks in the frame with that index, or in all if it is nil, and then at the top level.
func showVariable(snapshot []byte, task string, frame *int, name string, asJSON bool) error {
	saved, err := solo.Load(snapshot)
	if err != nil {
		return err
	}
	record, err := look.Record(saved, taskNamed(saved, task))
	if err != nil {
		return err
	}
	state, _, err := saved.Restore(&record.Saved, saved.Original, vm.Options{})
	if err != nil {
		return err
	}
	defer state.Close()
	frames := look.Frames(state)
	if frame != nil {
		frames[0], err = look.FrameAt(state, *frame)
		frames = frames[:1]
	}
	if err != nil {
		return err
	}
	v, err := look.Find(saved, frames, name)
	switch {
	case err != nil:
		return err
	case asJSON:
		return look.WriteJSON(os.Stdout, v)
	}
	return show(printable(v.String()) + "\n")
}

type inspectReport struct {
	Format     int               `json:"format"`
	Steps      uint64            `json:"steps"`
	StateHash  string            `json:"state_hash"`
	HeapBytes  uint64            `json:"heap_bytes"`
	WaitingFor string            `json:"waiting_for"`
	Params     map[string]string `json:"params"`
	Stack      []frameReport     `json:"stack"`
	Heap       []usageReport     `json:"heap"`
	Tasks      []string          `json:"tasks"`
	Failure    *failureReport    `json:"failure,omitzero"`
}

type failureReport struct {
	Task string `json:"task"`
	host.Failure
}

type frameReport struct {
	Function  string            `json:"function"`
	File      string            `json:"file"`
	Line      int               `json:"line"`
	Variables map[string]string `json:"variables"`
}

type usageReport struct {
	Type    string `json:"type"`
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}

func newInspectReport(in host.Inspection) inspectReport {
	r := inspectReport{
		Format: in.Format, Steps: in.Steps, StateHash: in.StateHash, HeapBytes: in.HeapBytes, WaitingFor: in.WaitingFor,
		Params: map[string]string{}, Heap: []usageReport{}, Tasks: in.Tasks,
	}
	if in.Failure != nil {
		r.Failure = &failureReport{in.FailedTask, *in.Failure}
	}
	for _, p := range in.Facts.Params {
		r.Params[p.Name] = p.Value
	}
	for i, f := range in.Stack {
		if i == len(in.Stack)-1 { // The top level's variables are its frame's.
			f.Variables = slices.Concat(in.Globals, f.Variables)
		}
		r.Stack = append(r.Stack, frameReport{f.Function, f.File, f.Line, byName(f.Variables)})
	}
	for _, u := range in.Heap {
		r.Heap = append(r.Heap, usageReport(u))
	}
	return r
}

func byName(variables []vm.Variable) map[string]string {
	values := map[string]string{}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return values
}

func describeInspection(in host.Inspection) string {
	const innerFrames, outerFrames, heapRows = 12, 4, 10
	var facts, heap table
	if in.Failure != nil {
		facts.row("failed", fmt.Sprintf("%s: %s", in.Failure.Kind, in.Failure.Message))
	}
	if in.FailedTask != "" {
		facts.row("failed in", fmt.Sprintf("task %s; --task %[1]s shows it as it stood", in.FailedTask))
	}
	facts.row("format", in.Format)
	facts.row("steps", in.Steps)
	facts.row("elapsed", in.Elapsed.Round(time.Millisecond))
	facts.row("state hash", in.StateHash)
	facts.row("heap", humanize.IBytes(in.HeapBytes))
	if in.WaitingFor != "" {
		facts.row("waiting for", in.WaitingFor)
	}
	if others := in.Tasks; len(others) > 0 {
		facts.row("other tasks", fmt.Sprintf("%d, such as %s; --task shows one", len(others), strings.Join(others[:min(len(others), 5)], ", ")))
	}
	for _, p := range in.Facts.Params {
		facts.row("param", p.Name+"="+p.Value)
	}
	lines := []string{facts.String(), "stack, the innermost call first:"}
	variables := func(indent string, list []vm.Variable) {
		for _, v := range list {
			lines = append(lines, fmt.Sprintf("%s%s: %s = %s", indent, v.Name, v.Type, v.Value))
		}
	}
	for i := 0; i < len(in.Stack); i++ {
		if skip := len(in.Stack) - outerFrames - i; i == innerFrames && skip > 1 {
			lines = append(lines, fmt.Sprintf("  ... %d more calls, which --json lists", skip))
			i += skip
		}
		f := in.Stack[i]
		lines = append(lines, fmt.Sprintf("  %s (%s:%d)", f.Function, f.File, f.Line))
		variables("    ", f.Variables)
	}
	if len(in.Globals) > 0 {
		lines = append(lines, "\ntop-level variables:")
		variables("  ", in.Globals)
	}
	for _, u := range in.Heap[:min(len(in.Heap), heapRows)] {
		heap.row("", humanize.IBytes(u.Bytes), fmt.Sprintf("%d of %s", u.Objects, u.Type))
	}
	if len(in.Heap) > 0 {
		lines = append(lines, "\nheap:", strings.TrimSuffix(heap.String(), "\n"))
	}
	return printable(strings.Join(lines, "\n")) + "\n"
}
