package dap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/vm"
)

const (
	briefBytes = 200
	// mostParts is for an editor that asks for all of a large value at once.
	mostParts = 10_000
)

// handles are what the editor knows by number: each by its index plus 1. All but the files are good until the job moves.
type handles struct {
	frames  []frame
	parents []parent
	holders []*vm.Task // Of the values of expressions.
	files   []string   // Those that the editor must ask for, since they are not on disk.
}

type frame struct {
	task string
	look.Frame
}

// A parent is a scope, or else a value that has parts.
type parent struct {
	scope []look.Variable
	value vm.Value
}

func (h *handles) release() {
	for _, holder := range h.holders {
		holder.Close()
	}
	h.frames, h.parents, h.holders = nil, nil, nil
}

func (h *handles) refer(p parent) int {
	h.parents = append(h.parents, p)
	return len(h.parents)
}

func lookUp[T any](things []T, id int) (thing T, err error) {
	if id < 1 || id > len(things) {
		return thing, errors.New("that is no longer there, since the program has moved on")
	}
	return things[id-1], nil
}

// pathOf returns where one of the program's files should be.
func (s *server) pathOf(file string) string {
	path := filepath.FromSlash(file)
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(filepath.Dir(cmp.Or(s.launch.Source, s.launch.Program)), path)) // Without it, the editor asks for the text.
	}
	return path
}

// fileAt is Debugger.File, but does not take a namesake of one of the program's files for that.
func (s *server) fileAt(path string) (string, error) {
	file, err := s.debugger.File(path)
	if err == nil && filepath.IsAbs(path) && s.debugger.Text(file) != "" && !s.isAt(file, path) {
		return "", fmt.Errorf("%s differs from the %s that the program was compiled from", path, file)
	}
	return file, err
}

func (s *server) isAt(file, path string) bool {
	data, err := os.ReadFile(path)
	text := s.debugger.Text(file)
	return err == nil && (text == "" || source.NewFile(path, file, data).Text == text)
}

func (s *server) source(file string) *protocol.Source {
	if path := s.pathOf(file); s.isAt(file, path) {
		return &protocol.Source{Name: file, Path: path}
	}
	if !slices.Contains(s.files, file) {
		s.files = append(s.files, file)
	}
	return &protocol.Source{Name: file, SourceReference: slices.Index(s.files, file) + 1}
}

func (s *server) sourceText(id int) (any, error) {
	file, err := lookUp(s.files, id)
	if err != nil || s.debugger.Text(file) == "" {
		return nil, errors.New("the snapshot does not have its source: name the main file as \"source\"")
	}
	return protocol.SourceResponseBody{Content: s.debugger.Text(file)}, nil
}

func (s *server) stackTrace(arguments protocol.StackTraceArguments) (any, error) {
	task, frames, err := s.framesOf(arguments.ThreadId)
	if err != nil {
		return nil, err
	}
	body, sources := protocol.StackTraceResponseBody{StackFrames: []protocol.StackFrame{}, TotalFrames: len(frames)}, map[string]*protocol.Source{}
	frames = frames[min(max(arguments.StartFrame, 0), len(frames)):]
	for _, f := range frames[:min(len(frames), cmp.Or(max(arguments.Levels, 0), mostParts))] {
		if sources[f.File] == nil {
			sources[f.File] = s.source(f.File)
		}
		s.frames = append(s.frames, frame{task, f})
		body.StackFrames = append(body.StackFrames, protocol.StackFrame{Id: len(s.frames), Name: f.Function, Source: sources[f.File], Line: f.Line, Column: 1})
	}
	return body, nil
}

func (s *server) scopes(id int) (any, error) {
	f, err := lookUp(s.frames, id)
	if err != nil {
		return nil, err
	}
	return protocol.ScopesResponseBody{Scopes: []protocol.Scope{
		{Name: "Locals", PresentationHint: "locals", VariablesReference: s.refer(parent{scope: s.debugger.Locals(f.Frame)})},
		{Name: "Top level", VariablesReference: s.refer(parent{scope: s.debugger.Globals(f.Frame)})},
	}}, nil
}

func (s *server) variables(arguments protocol.VariablesArguments) (any, error) {
	p, err := lookUp(s.parents, arguments.VariablesReference)
	if err != nil {
		return nil, err
	}
	all := []protocol.Variable{}
	for _, v := range p.scope {
		all = append(all, s.variable(v))
	}
	if count, named := look.Count(p.value); count == 0 || arguments.Filter == "named" && !named || arguments.Filter == "indexed" && named {
		return protocol.VariablesResponseBody{Variables: all}, nil
	}
	for name, part := range look.Parts(p.value, max(arguments.Start, 0)) {
		if len(all) == cmp.Or(max(arguments.Count, 0), mostParts) {
			break
		}
		all = append(all, s.variable(look.Variable{Name: name, Type: look.TypeName(part), Value: part}))
	}
	return protocol.VariablesResponseBody{Variables: all}, nil
}

func (s *server) variable(v look.Variable) protocol.Variable {
	shown := protocol.Variable{Name: v.Name, Type: v.Type, Value: v.Value.Brief(briefBytes)}
	count, named := look.Count(v.Value)
	if count > 0 {
		shown.VariablesReference = s.refer(parent{value: v.Value})
	}
	if !named {
		shown.IndexedVariables = count
	}
	return shown
}

func (s *server) evaluate(ctx context.Context, arguments protocol.EvaluateArguments) (body protocol.EvaluateResponseBody, err error) {
	f, err := lookUp(s.frames, arguments.FrameId)
	if arguments.FrameId == 0 {
		var frames []look.Frame
		frames, err = s.debugger.Frames(s.stop.Task)
		if err == nil {
			f = frame{s.stop.Task, frames[0]}
		}
	}
	if err != nil {
		return body, err
	}
	if watched, ok := strings.CutPrefix(arguments.Expression, ":changed "); ok && arguments.Context == "repl" {
		s.due = s.toLastChange(f, watched)
		return body, nil
	}
	var result debugger.Result
	s.interruptibly(ctx, false, func(ctx context.Context) { result, err = s.debugger.Evaluate(ctx, f.Frame, arguments.Expression) })
	if err != nil {
		return body, err
	}
	s.holders = append(s.holders, result.Holder)
	if result.Void {
		return body, nil
	}
	shown := s.variable(look.Variable{Type: look.TypeName(result.Value), Value: result.Value})
	if arguments.Context == "repl" || arguments.Context == "clipboard" {
		shown.Value = result.Value.Brief(1 << 20)
	}
	return protocol.EvaluateResponseBody{Result: shown.Value, Type: shown.Type, VariablesReference: shown.VariablesReference, IndexedVariables: shown.IndexedVariables}, nil
}

// toLastChange is for the console, since the protocol has no request for it.
func (s *server) toLastChange(f frame, watched string) *move {
	return &move{make: func(ctx context.Context) (debugger.Stop, error) {
		stop, change, err := s.debugger.LastChange(ctx, f.task, f.Frame, watched)
		if stop.Reason == debugger.Changing {
			s.say("console", change.String())
		}
		return stop, err
	}}
}
