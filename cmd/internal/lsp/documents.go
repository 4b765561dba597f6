package lsp

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/stdlib/prelude"
)

// A document is a file that the editor has open. Its text stands in for what is on disk.
type document struct {
	uri     uri.URI
	version int32
	content []byte // With the editor's own line ends.
	file    *source.File
	shown   lang.Diagnostics
}

func (d *document) setText(text string) {
	path := d.uri.String() // One that was never saved has no other name.
	if d.uri.IsFile() {
		path = filepath.Clean(d.uri.FsPath())
	}
	d.content = []byte(text)
	d.file = source.NewFile(path, filepath.Base(path), d.content)
}

func (s *server) document(name uri.URI) (*document, error) {
	if d := s.documents[name]; d != nil {
		return d, nil
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "%s is not open", name)
}

func (s *server) openAt(path string) *document {
	for _, d := range s.documents {
		if d.file.Path == path {
			return d
		}
	}
	return nil
}

// sources reads the program whose main file is d, with text in place of d's own.
func (s *server) sources(d *document, text string) lang.Options {
	return lang.Options{Library: prelude.FS(), ReadFile: func(path string) ([]byte, error) {
		if path == d.file.Path {
			return []byte(text), nil
		}
		if open := s.openAt(path); open != nil {
			return open.content, nil
		}
		// Half an import's path may name a pipe or a device, which would never end.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fs.ErrNotExist
		}
		return source.ReadFile(path)
	}}
}

// symbolAt returns the index of a document, and the name at a place in it. The name's Symbol is nil if there is none.
func (s *server) symbolAt(at protocol.TextDocumentPositionParams) (*symbol.Index, symbol.Use, error) {
	d, err := s.document(at.TextDocument.URI)
	if err != nil {
		return nil, symbol.Use{}, err
	}
	index, err := lang.Index(d.file.Path, -1, s.sources(d, d.file.Text))
	if err != nil {
		return nil, symbol.Use{}, err
	}
	use, _ := index.At(offsetOf(d.file.Text, at.Position))
	return index, use, nil
}

// libraryFolder is named for the library's content, so that builds never share a copy.
func libraryFolder(cache string) string {
	digest := sha256.New()
	names, _ := fs.Glob(prelude.FS(), "*.gw")
	for _, name := range names {
		text, _ := fs.ReadFile(prelude.FS(), name)
		digest.Write(text)
	}
	return filepath.Join(cache, fmt.Sprintf("library-%x", digest.Sum(nil)[:6]))
}

// locate returns a place in a form that the editor can open.
func (s *server) locate(file *source.File, span source.Span) (protocol.Location, error) {
	path := file.Path
	if name, inLibrary := strings.CutPrefix(path, "<library>/"); inLibrary {
		if s.options.Cache == "" {
			return protocol.Location{}, jsonrpc2.NewError(jsonrpc2.InternalError, "there is no cache folder to copy the library's source to")
		}
		path = filepath.Join(s.library, name)
		if err := os.MkdirAll(s.library, 0o777); err != nil {
			return protocol.Location{}, err
		}
		if _, err := os.Stat(path); err != nil {
			if err := disk.WriteFile(path, 0o444, []byte(file.Text)); err != nil {
				return protocol.Location{}, err
			}
		}
	}
	if d := s.openAt(path); d != nil {
		return protocol.Location{URI: d.uri, Range: rangeOf(file, span)}, nil
	}
	return protocol.Location{URI: uri.File(path), Range: rangeOf(file, span)}, nil
}

// The protocol counts lines from 0, and columns in UTF-16 units.

func units(text []rune) uint32 { return uint32(len(utf16.Encode(text))) }

func positionOf(file *source.File, offset int) protocol.Position {
	before := file.Text[strings.LastIndexByte(file.Text[:offset], '\n')+1 : offset]
	return protocol.Position{Line: uint32(file.Line(offset) - 1), Character: units([]rune(before))}
}

func rangeOf(file *source.File, span source.Span) protocol.Range {
	return protocol.Range{Start: positionOf(file, span.Start), End: positionOf(file, span.End)}
}

// offsetOf takes a place past the end of a line, or of the text, to be that end.
func offsetOf(text string, at protocol.Position) int {
	start := 0
	for range at.Line {
		end := strings.IndexByte(text[start:], '\n')
		if end < 0 {
			return len(text)
		}
		start += end + 1
	}
	column := uint32(0)
	for i, r := range text[start:] {
		if r == '\n' || column >= at.Character {
			return start + i
		}
		column += uint32(utf16.RuneLen(r))
	}
	return len(text)
}
