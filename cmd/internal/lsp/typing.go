package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.lsp.dev/protocol"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang"
)

var completionKinds = map[symbol.Kind]protocol.CompletionItemKind{
	symbol.Variable: protocol.CompletionItemKindVariable, symbol.Constant: protocol.CompletionItemKindConstant,
	symbol.Function: protocol.CompletionItemKindFunction, symbol.Method: protocol.CompletionItemKindMethod,
	symbol.Field: protocol.CompletionItemKindField, symbol.Argument: protocol.CompletionItemKindProperty,
	symbol.Type: protocol.CompletionItemKindStruct, symbol.Module: protocol.CompletionItemKindModule,
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// Completion puts a made-up name in place of the word at the cursor, and asks the
// checker what could stand there. The editor narrows that down by what has been typed.
func (s *server) Completion(_ context.Context, p *protocol.CompletionParams) (protocol.CompletionResult, error) {
	const standIn = "name_at_the_cursor"
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	cursor := offsetOf(d.file.Text, p.Position)
	before, after := strings.TrimRightFunc(d.file.Text[:cursor], isWordRune), strings.TrimLeftFunc(d.file.Text[cursor:], isWordRune)
	var choices []*symbol.Symbol
	// In an f-string, the hole and the string itself may still be open.
	for _, closing := range []string{"", "}", `}"`, "}'"} {
		index, err := lang.Index(d.file.Path, len(before)+len(standIn), s.sources(d, before+standIn+closing+after))
		if err != nil {
			return nil, err
		}
		choices = index.Choices
		if choices != nil || !strings.Contains(before[strings.LastIndexByte(before, '\n')+1:], "{") {
			break
		}
	}
	items := protocol.CompletionItemSlice{}
	add := func(item protocol.CompletionItem) {
		item.SortText = protocol.NewOptional(fmt.Sprintf("%05d", len(items)))
		items = append(items, item)
	}
	for _, choice := range choices {
		item := protocol.CompletionItem{Label: choice.Name, Kind: completionKinds[choice.Kind], Documentation: markdown(choice)}
		if choice.Kind == symbol.Argument {
			item.Label += "="
		}
		if choice.Forms != nil {
			item.Detail = protocol.NewOptional(choice.Forms[0])
		}
		add(item)
	}
	// Only where any value may start is there a function such as print among the choices.
	if slices.ContainsFunc(choices, func(s *symbol.Symbol) bool { return s.Name == "print" }) {
		for _, word := range append(lang.Keywords(), "match", "param", "type", "yield") {
			add(protocol.CompletionItem{Label: word, Kind: protocol.CompletionItemKindKeyword})
		}
	}
	return items, nil
}

func (s *server) SignatureHelp(_ context.Context, p *protocol.SignatureHelpParams) (*protocol.SignatureHelp, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	open, args := openCall(d.file.Text[:offsetOf(d.file.Text, p.Position)])
	if args == nil {
		return nil, nil
	}
	_, use, err := s.symbolAt(protocol.TextDocumentPositionParams{TextDocument: p.TextDocument, Position: positionOf(d.file, open)})
	if use.Symbol == nil {
		return nil, err
	}
	help := &protocol.SignatureHelp{}
	label, _, named := strings.Cut(args[len(args)-1], "=")
	for _, form := range use.Symbol.Forms {
		params := paramsOf(form)
		if params == nil {
			continue
		}
		signature := protocol.SignatureInformation{Label: form, Documentation: protocol.String(use.Symbol.Doc)}
		active := len(args) - 1
		for i, param := range params {
			signature.Parameters = append(signature.Parameters, protocol.ParameterInformation{Label: protocol.String(param)})
			if named && strings.HasPrefix(param, strings.TrimSpace(label)+":") {
				active = i
			}
		}
		signature.ActiveParameter = protocol.NewNullable(uint32(active))
		if help.ActiveSignature == nil && active < len(params) {
			help.ActiveSignature, help.ActiveParameter = new(uint32(len(help.Signatures))), signature.ActiveParameter
		}
		help.Signatures = append(help.Signatures, signature)
	}
	if help.Signatures == nil {
		return nil, nil
	}
	return help, nil
}

// paramsOf returns the parameters in a function's form, or the fields in a record's. For any other form it gives nil.
func paramsOf(form string) []string {
	var inside string
	switch {
	case strings.HasPrefix(form, "fn "):
		inside = form[strings.IndexByte(form, '(')+1:]
	case strings.HasPrefix(form, "type ") && strings.HasSuffix(form, " }"):
		inside = form[strings.IndexByte(form, '{')+1:]
	default:
		return nil
	}
	params := []string{}
	start, depth := 0, 0
	eachSymbol(inside, func(i int, c byte) {
		if depth == 0 && strings.IndexByte(",)}", c) >= 0 && start >= 0 {
			if param := strings.TrimSpace(inside[start:i]); param != "" && param != "self" && !strings.HasPrefix(param, "self:") {
				params = append(params, param)
			}
			start = i + 1
			if c != ',' {
				start = -1
			}
		}
		depth += strings.Count("([{", string(c)) - strings.Count(")]}", string(c))
	})
	return params
}

// openCall finds the innermost parenthesis that is open at the end of text, and returns the arguments so far.
func openCall(text string) (open int, args []string) {
	var stack [][]int // For each open bracket: its offset, and then those of its commas.
	eachSymbol(text, func(i int, c byte) {
		switch n := len(stack); {
		case c == '(' || c == '[' || c == '{':
			stack = append(stack, []int{i})
		case n == 0:
		case c == ',':
			stack[n-1] = append(stack[n-1], i)
		default:
			stack = stack[:n-1]
		}
	})
	for _, marks := range slices.Backward(stack) {
		if text[marks[0]] == '(' {
			for i, end := range append(marks[1:], len(text)) {
				args = append(args, text[marks[i]+1:end])
			}
			return marks[0], args
		}
	}
	return 0, nil
}

// eachSymbol visits the brackets and commas that are outside strings and comments.
func eachSymbol(text string, visit func(offset int, c byte)) {
	until := "" // What ends the string or comment that the scan is in.
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case until != "" && strings.HasPrefix(text[i:], until):
			i, until = i+len(until)-1, ""
		case len(until) == 1 && c == '\n':
			until = ""
		case until != "":
			if c == '\\' && until != "\n" {
				i++
			}
		case c == '#':
			until = "\n"
		case c == '"' || c == '\'':
			until = string(c)
			if strings.HasPrefix(text[i:], strings.Repeat(until, 3)) {
				i, until = i+2, strings.Repeat(until, 3)
			}
		case strings.IndexByte("()[]{},", c) >= 0:
			visit(i, c)
		}
	}
}
