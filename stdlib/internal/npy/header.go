// Package npy reads and writes the parts of NumPy's .npy format: the header, and runs of elements.
// It does no I/O, and keeps nothing between two runs.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

const magic = "\x93NUMPY"

// PreambleSize is as much of a file as [HeaderSize] needs.
const PreambleSize = 12

// longestHeader leaves room for a structured dtype, so that its refusal can say what it is.
const longestHeader = 1 << 20

var (
	errDamaged = errors.New("its header is damaged; fetch or save the file again")
	errCut     = errors.New("it ends within its header; fetch or save the file again")
)

// A Header describes the elements that follow it.
type Header struct {
	Descr   string
	Type    Type // what Descr says
	Fortran bool // the first index changes fastest
	Shape   []int
}

// HeaderSize returns the offset of the first element, from the start of a file.
func HeaderSize(start string) (int, error) {
	switch {
	case start == "":
		return 0, errors.New("it is empty; fetch or save the file again")
	case strings.HasPrefix(start, "\x1f\x8b"):
		return 0, errors.New("it is packed with gzip; unpack it, or read a table with array.loadtxt")
	case !strings.HasPrefix(start, magic):
		return 0, errors.New("it is not in NumPy's .npy or .npz format; array.loadtxt reads numbers from text")
	case len(start) < PreambleSize:
		return 0, errCut
	case start[6] < 1 || start[6] > 3 || start[7] != 0:
		return 0, fmt.Errorf("it has version %d.%d of the format, and only 1.0 to 3.0 are known; save it with np.lib.format.write_array(…, version=(1, 0))", start[6], start[7])
	case start[6] == 1:
		return 10 + int(binary.LittleEndian.Uint16([]byte(start[8:10]))), nil
	}
	length := binary.LittleEndian.Uint32([]byte(start[8:12]))
	if length > longestHeader {
		return 0, errDamaged
	}
	return PreambleSize + int(length), nil
}

// entry matches one item of the header's Python dict. A list is a structured dtype, and is not read to its end.
var entry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*(\[|'[^']*'|"[^"]*"|True|False|\([\d\sL,]*\))\s*,?`)
})

// ParseHeader reads the header with which a file of size bytes starts. It makes sure that the file
// has just the elements which that names, so a caller may then allocate for them.
func ParseHeader(start string, size int64) (Header, error) {
	end, err := HeaderSize(start)
	if err != nil {
		return Header{}, err
	}
	if end > len(start) || int64(end) > size {
		return Header{}, errCut
	}
	from := PreambleSize
	if start[6] == 1 {
		from = 10
	}
	h, err := parseDict(start[from:end])
	if err != nil {
		return Header{}, err
	}
	h.Type, err = ParseType(h.Descr)
	if err != nil {
		return Header{}, err
	}
	due, has := int64(strided.Layout{Shape: h.Shape}.Size())*int64(h.Type.Size), size-int64(end)
	switch {
	case has < due:
		return Header{}, fmt.Errorf("it is cut short: the shape %s takes %d bytes, and there are %d; fetch or save the file again", strided.Spell(h.Shape), due, has)
	case has > due:
		return Header{}, fmt.Errorf("the shape %s takes %d bytes, and there are %d; it is damaged, or holds several arrays, which np.savez can keep by name", strided.Spell(h.Shape), due, has)
	}
	return h, nil
}

func parseDict(text string) (Header, error) {
	rest, opens := strings.CutPrefix(strings.TrimSpace(text), "{")
	values := map[string]string{}
	for match := entry().FindStringSubmatch(rest); match != nil; match = entry().FindStringSubmatch(rest) {
		if match[1] == "descr" && match[2] == "[" {
			return Header{}, errors.New(`it holds records, of a structured dtype; save each field as an array, as in np.savez(path, x=a["x"])`)
		}
		values[match[1]] = match[2]
		rest = rest[len(match[0]):]
	}
	order := values["fortran_order"]
	isWhole := opens && strings.TrimSpace(rest) == "}" && len(values) == 3
	if !isWhole || order != "True" && order != "False" || !strings.HasPrefix(values["shape"], "(") {
		return Header{}, errDamaged
	}
	shape, err := parseShape(values["shape"])
	return Header{Descr: strings.Clone(strings.Trim(values["descr"], `'"`)), Fortran: order == "True", Shape: shape}, err
}

func parseShape(tuple string) (shape []int, err error) {
	// Python 2 put an L after a long int.
	for word := range strings.FieldsFuncSeq(tuple, func(r rune) bool { return r < '0' || r > '9' }) {
		length, _ := strconv.Atoi(word) // Too large a one is the largest int.
		shape = append(shape, length)
	}
	if !strided.IsShape(shape) {
		return nil, fmt.Errorf("its header names the shape %.80s, which no array can have here; fetch the file again, or save it in parts", tuple)
	}
	return shape, nil
}

// SpellHeader returns an array's header in version 1.0, byte for byte as NumPy writes it.
// With transposed, it is that of the array's transpose, in Fortran's order.
func SpellHeader(a strided.Array, transposed bool) []byte {
	const alignment, longestLength = 64, 21
	shape, order := slices.Clone(a.Shape), "False"
	if transposed {
		slices.Reverse(shape)
		order = "True"
	}
	tuple := strings.Trim(strided.Spell(shape), "[]")
	if len(shape) == 1 {
		tuple += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", descrOf(a.Element), order, tuple)
	if len(shape) > 0 { // NumPy leaves room for the outermost axis to grow in place.
		text += strings.Repeat(" ", longestLength-len(strconv.Itoa(a.Shape[0])))
	}
	text += strings.Repeat(" ", alignment-(10+len(text)+1)%alignment) + "\n"
	preamble := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	return append(preamble, text...)
}
