package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/format"
	"github.com/godwit-vm/godwit/lang/source"
)

// diagnoseAll checks every open document, since any may import the one that changed.
// It reports on that one, and on each other whose mistakes now differ.
func (s *server) diagnoseAll(ctx context.Context, changed *document) error {
	for _, name := range slices.Sorted(maps.Keys(s.documents)) {
		d := s.documents[name]
		if filepath.Dir(d.file.Path) == s.library { // It may write what a program may not.
			continue
		}
		_, err := lang.Check(d.file.Path, s.sources(d, d.file.Text))
		mistakes, ok := errors.AsType[lang.Diagnostics](err)
		if err != nil && !ok {
			return err
		}
		if d != changed && slices.Equal(mistakes, d.shown) {
			continue
		}
		d.shown = mistakes
		report := &protocol.PublishDiagnosticsParams{URI: d.uri, Version: protocol.NewOptional(d.version), Diagnostics: []protocol.Diagnostic{}}
		for _, mistake := range mistakes {
			report.Diagnostics = append(report.Diagnostics, d.diagnostic(mistake))
		}
		if err := s.client.PublishDiagnostics(ctx, report); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) diagnostic(mistake lang.Diagnostic) protocol.Diagnostic {
	message := mistake.Message
	message = hint.Join(message, mistake.Hint)
	line := []rune(mistake.Source)
	at := func(column int) protocol.Position {
		return protocol.Position{Line: uint32(mistake.Line - 1), Character: units(line[:min(column-1, len(line))])}
	}
	place := protocol.Range{Start: at(mistake.Column), End: at(mistake.Column + mistake.Width)}
	if mistake.File != d.file.Path {
		place = rangeOf(d.file, d.importOf(mistake.File))
		message = fmt.Sprintf("%s:%d:%d: %s", filepath.Base(mistake.File), mistake.Line, mistake.Column, message)
	}
	return protocol.Diagnostic{Range: place, Severity: protocol.DiagnosticSeverityError, Source: protocol.NewOptional("godwit"), Message: protocol.String(message)}
}

// importOf returns the import of the file at path. If others lead there, it returns the first of all.
func (d *document) importOf(path string) source.Span {
	var found source.Span
	for _, imp := range lang.OutlineLoosely(d.file).Imports {
		if found.End == 0 || filepath.Join(filepath.Dir(d.file.Path), imp.Path) == path {
			found = imp.Span
		}
	}
	return found
}

// Formatting changes nothing in a file with a syntax error, which the editor shows already.
func (s *server) Formatting(_ context.Context, p *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	formatted, err := format.Source(d.file.Path, d.content)
	if _, broken := errors.AsType[lang.Diagnostics](err); broken || slices.Equal(formatted, d.content) {
		return []protocol.TextEdit{}, nil
	} else if err != nil {
		return nil, err
	}
	return []protocol.TextEdit{{Range: rangeOf(d.file, source.Span{End: len(d.file.Text)}), NewText: string(formatted)}}, nil
}
