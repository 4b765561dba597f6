package partition

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/internal/table"
)

const maxWeight = 1e15

// A metisReader reads the lines of a graph that are not comments.
type metisReader struct {
	rest, line []byte
	number     int
	skipsEmpty bool // an empty line is not a vertex with no edges
}

// nextLine leaves no line behind if it reports that there are no more.
func (r *metisReader) nextLine() bool {
	for len(r.rest) > 0 {
		end := bytes.IndexAny(r.rest, "\r\n")
		if end < 0 {
			end = len(r.rest)
		}
		line := r.rest[:end]
		r.rest = bytes.TrimPrefix(bytes.TrimPrefix(r.rest[end:], []byte("\r")), []byte("\n"))
		r.number++
		comment := bytes.IndexAny(line, "%#")
		if comment >= 0 {
			line = line[:comment]
		}
		r.line = bytes.TrimSpace(line)
		if len(r.line) > 0 || comment < 0 && !r.skipsEmpty {
			return true
		}
	}
	r.line = nil
	return false
}

// filledLines counts the lines that are left, without the empty ones.
func (r metisReader) filledLines() (count int64) {
	r.skipsEmpty = true
	for r.nextLine() {
		count++
	}
	return count
}

func (r *metisReader) word() string {
	end := 0
	for end < len(r.line) && r.line[end] > ' ' {
		end++
	}
	word := r.line[:max(end, min(len(r.line), 1))]
	r.line = bytes.TrimLeft(r.line[len(word):], " \t")
	return string(word)
}

func (r *metisReader) fail(format string, args ...any) error {
	return fmt.Errorf("line %d: "+format, append([]any{r.number}, args...)...)
}

func (r *metisReader) whole(what string, least, most int64) (int64, error) {
	word := r.word()
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil && !strings.Contains(word, ",") {
		n, err = table.Int(word, table.Points) // NumPy writes 2 as 2.000000000000000000e+00.
	}
	switch {
	case word == "":
		return 0, r.fail("%s is missing", what)
	case err != nil || n < least || n > most:
		return 0, r.fail("%s must be a whole number from %d to %d, not %.30q", what, least, most, strings.Clone(word))
	}
	return n, nil
}

// A metisHeader says what each vertex's line holds.
type metisHeader struct {
	vertices, edges, weights int64
	sizes, edgeWeights       bool
	line                     int
}

func (r *metisReader) header() (h metisHeader, err error) {
	for len(r.line) == 0 {
		if !r.nextLine() {
			return h, errors.New("it is empty: a graph starts with its numbers of vertices and of edges")
		}
	}
	h.line = r.number
	h.vertices, err = r.whole("the number of vertices", 0, math.MaxInt32-1)
	if err != nil {
		return h, err
	}
	h.edges, err = r.whole("the number of edges", 0, math.MaxInt32/2)
	if err != nil {
		return h, err
	}
	format := r.word()
	if len(format) > 3 || strings.Trim(format, "01") != "" {
		return h, r.fail("the format must be up to three digits, each 0 or 1, not %.30q", format)
	}
	format = "000"[len(format):] + format
	h.sizes, h.weights, h.edgeWeights = format[0] == '1', int64(format[1]-'0'), format[2] == '1'
	if len(r.line) > 0 {
		count, err := r.whole("the number of weights of a vertex", 0, 1000)
		if err != nil {
			return h, err
		}
		if count > 1 && h.weights == 0 {
			return h, r.fail("it gives each vertex %d weights, but its format %s gives none: make the middle digit 1", count, format)
		}
		h.weights *= max(count, 1) // To METIS, 0 means the default.
	}
	if len(r.line) > 0 {
		return h, r.fail("the first line has more than four numbers")
	}
	return h, nil
}

// ReadGraph reads a graph in the format of METIS. A vertex with several weights
// gets their sum, and its size is ignored.
func ReadGraph(data []byte) (*Graph, error) {
	r := &metisReader{rest: charset.Decode(data)}
	h, err := r.header()
	if err != nil {
		return nil, err
	}
	room := min(2*h.edges, int64(len(r.rest)/2))
	g := &Graph{start: []int32{0}, to: make([]int32, 0, room), traffic: make([]float64, 0, room)}
	var lines []int
	r.skipsEmpty = h.sizes || h.weights > 0 || r.filledLines() == h.vertices
	present := int64(0)
	for int64(g.Len()) < h.vertices {
		if r.nextLine() {
			present++
		} else if r.skipsEmpty || h.vertices > 2*present+1 || int64(len(g.to)) != 2*h.edges {
			// Otherwise an editor has dropped the empty lines of the last vertices, which have no edges.
			return nil, r.fail("the file ends after %d of its %d vertices", g.Len(), h.vertices)
		}
		if err := r.vertex(g, h); err != nil {
			return nil, err
		}
		lines = append(lines, r.number)
	}
	for r.nextLine() {
		if len(r.line) > 0 {
			return nil, r.fail("there are more than the %d vertices that line %d gives", h.vertices, h.line)
		}
	}
	if v, err := g.checkEdges(); err != nil {
		return nil, fmt.Errorf("line %d: %w", lines[v], err)
	}
	if int64(len(g.to)) != 2*h.edges {
		return nil, fmt.Errorf("line %d: it gives %d edges, but the file has %d: count each edge once", h.line, h.edges, len(g.to)/2)
	}
	return g, nil
}

func (r *metisReader) vertex(g *Graph, h metisHeader) error {
	if h.sizes {
		if _, err := r.whole("the vertex's size", 0, maxWeight); err != nil {
			return err
		}
	}
	work := 1 - min(h.weights, 1)
	for range h.weights {
		weight, err := r.whole("the vertex's weight", 0, maxWeight)
		work += weight
		if err != nil {
			return err
		}
	}
	for len(r.line) > 0 {
		traffic := int64(1)
		u, err := r.whole("a neighbour", 1, h.vertices)
		if err == nil && h.edgeWeights {
			traffic, err = r.whole("an edge's weight", 0, maxWeight)
		}
		if err != nil {
			return err
		}
		g.to, g.traffic = append(g.to, int32(u-1)), append(g.traffic, float64(traffic))
	}
	g.work, g.start = append(g.work, float64(work)), append(g.start, int32(len(g.to)))
	return nil
}

// checkEdges returns the first vertex with an edge that does not stand once at each end.
func (g *Graph) checkEdges() (int32, error) {
	// The edges that come in to each vertex, as a graph of their own.
	in := &Graph{start: make([]int32, g.Len()+2), to: make([]int32, len(g.to)), traffic: make([]float64, len(g.to))}
	for _, u := range g.to {
		in.start[u+2]++
	}
	for v := range g.Len() {
		in.start[v+2] += in.start[v+1]
	}
	for v := range int32(g.Len()) {
		to, traffic := g.edges(v)
		for i, u := range to {
			in.to[in.start[u+1]], in.traffic[in.start[u+1]] = v, traffic[i]
			in.start[u+1]++
		}
	}
	for v := range int32(g.Len()) {
		to, traffic := g.edges(v)
		from, back := in.edges(v)
		for i, u := range to {
			switch j, found := slices.BinarySearch(from, u); {
			case u == v:
				return v, fmt.Errorf("vertex %d has an edge to itself", v+1)
			case !found:
				return v, fmt.Errorf("vertex %d has an edge to %d, which has none to it: list each edge at both ends", v+1, u+1)
			case j+1 < len(from) && from[j+1] == u:
				return u, fmt.Errorf("vertex %d has its edge to %d twice", u+1, v+1)
			case back[j] != traffic[i]:
				return v, fmt.Errorf("the edge from %d to %d weighs %.0f here, and %.0f at its other end", v+1, u+1, traffic[i], back[j])
			}
		}
	}
	return 0, nil
}
