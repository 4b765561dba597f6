package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/godwit-vm/godwit/cmd/internal/manual"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang"
)

// docOf takes the words for a module or a basic type from the manual, since no source declares those.
func docOf(s *symbol.Symbol) string {
	if s.File == nil && s.Kind != symbol.Field {
		if found := manual.Standard().Lookup(s.Name); found != nil {
			return found[0].Doc
		}
	}
	return s.Doc
}

func markdown(s *symbol.Symbol) *protocol.MarkupContent {
	code := strings.Join(s.Forms, "\n")
	if code == "" {
		code = string(s.Kind) + " " + s.Name
	}
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: strings.TrimSpace("```godwit\n" + code + "\n```\n" + docOf(s))}
}

func (s *server) Hover(_ context.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	_, use, err := s.symbolAt(p.TextDocumentPositionParams)
	if use.Symbol == nil {
		return nil, err
	}
	return &protocol.Hover{Contents: markdown(use.Symbol), Range: new(rangeOf(use.File, use.Span))}, nil
}

func (s *server) Definition(_ context.Context, p *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	_, use, err := s.symbolAt(p.TextDocumentPositionParams)
	if use.Symbol == nil || use.Symbol.File == nil {
		return nil, err
	}
	place, err := s.locate(use.Symbol.File, use.Symbol.Span)
	return protocol.LocationSlice{place}, err
}

// References looks in the document, and in the files that it imports.
func (s *server) References(_ context.Context, p *protocol.ReferenceParams) ([]protocol.Location, error) {
	index, chosen, err := s.symbolAt(p.TextDocumentPositionParams)
	if chosen.Symbol == nil {
		return nil, err
	}
	var places []protocol.Location
	for _, use := range index.Uses {
		a, b := use.Symbol, chosen.Symbol
		isDeclaration := use.File == a.File && use.Span == a.Span
		if a.File != b.File || a.Span != b.Span || a.Name != b.Name || isDeclaration && !p.Context.IncludeDeclaration {
			continue
		}
		place, err := s.locate(use.File, use.Span)
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

var symbolKinds = map[symbol.Kind]protocol.SymbolKind{
	symbol.Variable: protocol.SymbolKindVariable, symbol.Constant: protocol.SymbolKindConstant, symbol.Type: protocol.SymbolKindStruct,
	symbol.Function: protocol.SymbolKindFunction, symbol.Method: protocol.SymbolKindMethod,
}

func (s *server) DocumentSymbol(_ context.Context, p *protocol.DocumentSymbolParams) (protocol.DocumentSymbolResult, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	outline := protocol.DocumentSymbolSlice{}
	for _, declared := range lang.OutlineLoosely(d.file).Declarations {
		named := declared.Symbol
		outline = append(outline, protocol.DocumentSymbol{Name: named.Name, Detail: &named.Forms[0], Kind: symbolKinds[named.Kind],
			Range: rangeOf(d.file, declared.Span), SelectionRange: rangeOf(d.file, named.Span)})
	}
	return outline, nil
}
