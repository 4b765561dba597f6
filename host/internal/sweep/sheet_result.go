package sweep

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// MostResult is the size in bytes that one point's result may have.
const MostResult = 16 << 20

const mostDepth = 100

// Fields spells what a program has returned: a record's fields, or else the one value.
func Fields(result vm.Value, types *bytecode.Types) ([]Field, error) {
	if result.IsNil() {
		return nil, nil
	}
	names, at := []string{""}, func(int) vm.Value { return result }
	if of := types.At(result.Type()); of.Kind == bytecode.KindRecord && !of.Wraps && !of.IsArray() {
		names, at = of.Fields, result.Field
	}
	s := speller{types: types, most: MostResult}
	fields := make([]Field, len(names))
	for i, name := range names {
		start := len(s.out)
		s.value(at(i), 0)
		fields[i] = Field{Name: name, Value: json.RawMessage(s.out[start:])}
	}
	return fields, s.err
}

// JSON spells a whole value, of any size.
func JSON(value vm.Value, types *bytecode.Types) ([]byte, error) {
	s := speller{types: types, most: math.MaxInt32}
	s.value(value, 0)
	return s.out, s.err
}

// A speller is like json.encode, but gives what JSON has no form for as print would.
type speller struct {
	types *bytecode.Types
	most  int // Bytes.
	out   []byte
	err   error
}

func (s *speller) value(v vm.Value, depth int) {
	s.checkSize()
	switch {
	case s.err != nil:
	case depth > mostDepth:
		s.err = fmt.Errorf("the result contains itself, or nests more than %d deep; return a flat record", mostDepth)
	case v.IsNil():
		s.out = append(s.out, "null"...)
	default:
		s.present(v, depth)
	}
}

func (s *speller) present(v vm.Value, depth int) {
	switch kind := s.types.Kind(v.Type()); {
	case kind == bytecode.KindInt, kind == bytecode.KindBool, kind == bytecode.KindFloat && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
		s.out = append(s.out, v.String()...)
	case kind == bytecode.KindStr:
		s.out = append(s.out, FieldText(v.View())...)
	case v.Numeric() != bytecode.NotNumeric:
		s.nested(v.Nested())
	case kind == bytecode.KindList, kind == bytecode.KindTuple, kind == bytecode.KindMap, kind == bytecode.KindRecord:
		s.container(v, depth)
	default:
		s.out = append(s.out, FieldText(v.String())...)
	}
}

func (s *speller) nested(n vm.Nested) {
	if !n.IsList() {
		s.value(n.Value(), 0)
		return
	}
	s.out = append(s.out, '[')
	for i := 0; i < n.Len() && s.err == nil && len(s.out) <= s.most; i++ {
		if i > 0 {
			s.out = append(s.out, ',')
		}
		s.nested(n.Index(i))
	}
	s.out = append(s.out, ']')
	s.checkSize()
}

func (s *speller) checkSize() {
	if len(s.out) > s.most {
		s.err = fmt.Errorf("the result is over %d MiB; write it to a file, and return the file's name", s.most>>20)
	}
}

func (s *speller) container(v vm.Value, depth int) {
	of, brackets, count := s.types.At(v.Type()), "[]", 0
	wraps := of.Wraps // It is a set or a heap.
	if wraps {
		v = v.Field(0)
		of = s.types.At(v.Type())
	} else if of.Kind == bytecode.KindMap || of.Kind == bytecode.KindRecord {
		brackets = "{}"
	}
	member := func(key string, value vm.Value) {
		count++
		if count > 1 {
			s.out = append(s.out, ',')
		}
		if brackets == "{}" {
			s.out = append(append(s.out, FieldText(key)...), ':')
		}
		s.value(value, depth+1)
	}
	s.out = append(s.out, brackets[0])
	switch of.Kind {
	case bytecode.KindList:
		for i := 0; i < v.Len() && s.err == nil; i++ {
			member("", v.Index(i))
		}
	case bytecode.KindMap:
		for key, value := range v.Entries {
			switch {
			case s.err != nil:
			case wraps:
				member("", key)
			case key.Type() == bytecode.Str:
				member(key.View(), value)
			default:
				member(key.String(), value)
			}
		}
	case bytecode.KindTuple:
		for i := range of.Elems {
			member("", v.Field(i))
		}
	default:
		for i, name := range of.Fields {
			member(name, v.Field(i))
		}
	}
	s.out = append(s.out, brackets[1])
}

// outputFields spells what a command has printed. A JSON object, alone or as the last line, gives a field for each member.
func outputFields(output string) []Field {
	if fields := members(output); fields != nil {
		return fields
	}
	whole := []Field{{Value: FieldText(output)}}
	return append(members(output[strings.LastIndexByte(output, '\n')+1:]), whole...)
}

// Python writes these floats into JSON, which has no form for them. They become strings, as a program's do.
var (
	nonFinite         = map[string]string{"NaN": `"nan"`, "Infinity": `"inf"`, "-Infinity": `"-inf"`}
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
)

// members returns nil unless text is a JSON object whose members have names, and no two the same.
func members(text string) (fields []Field) {
	if !strings.HasPrefix(text, "{") || !utf8.ValidString(text) {
		return nil
	}
	text = stringOrNonFinite.ReplaceAllStringFunc(text, func(token string) string { return cmp.Or(nonFinite[token], token) })
	if !json.Valid([]byte(text)) {
		return nil
	}
	decoder, seen := json.NewDecoder(strings.NewReader(text)), map[string]bool{"": true}
	_, _ = decoder.Token() // Here and below, the text is known to be valid.
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		if seen[name] {
			return nil
		}
		seen[name] = true
		var value json.RawMessage
		var compact bytes.Buffer
		_ = decoder.Decode(&value)
		_ = json.Compact(&compact, value)
		fields = append(fields, Field{Name: name, Value: compact.Bytes()})
	}
	return fields
}
