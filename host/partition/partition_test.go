//go:build !race

package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, text string) *Graph {
	t.Helper()
	g, err := ReadGraph([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// graphOf writes out a graph whose vertices have weights, and reads it.
func graphOf(t *testing.T, weights []int, edges [][2]int) *Graph {
	lines := make([]string, len(weights))
	for v, w := range weights {
		lines[v] = fmt.Sprint(w)
	}
	for _, e := range edges {
		lines[e[0]] += fmt.Sprint(" ", e[1]+1)
		lines[e[1]] += fmt.Sprint(" ", e[0]+1)
	}
	return read(t, fmt.Sprintf("%d %d 10\n%s\n", len(weights), len(edges), strings.Join(lines, "\n")))
}

func grid(t *testing.T, side int) *Graph {
	var edges [][2]int
	for v := range side * side {
		if v%side > 0 {
			edges = append(edges, [2]int{v, v - 1})
		}
		if v >= side {
			edges = append(edges, [2]int{v, v - side})
		}
	}
	return graphOf(t, slices.Repeat([]int{10}, side*side), edges)
}

func system(t *testing.T, slowness []float64, link func(p, q int) float64) *System {
	t.Helper()
	sys, err := NewSystem(slowness, link)
	if err != nil {
		t.Fatal(err)
	}
	return sys
}

func one(_, _ int) float64 { return 1 }

func TestMeasure(t *testing.T) {
	g := read(t, "3 2 11\n2 2 5\n3 1 5 3 7\n4 2 7\n")
	sys := system(t, []float64{1, 2}, func(p, _ int) float64 { return float64(1 + 2*p) })
	// Processor 0 has 2+3 of work and 7 of traffic. Processor 1 has 4×2 and 7×3.
	if got, want := Measure(g, sys, []int32{0, 0, 1}), (Quality{Cut: 7, Time: 29, Deviation: 8.5, Imbalance: 29 / 20.5}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGridIsCutNearlyAsWellAsItCanBe(t *testing.T) {
	g, sys := grid(t, 64), system(t, slices.Repeat([]float64{1}, 16), one)
	const squares = 6 * 64
	if q := Measure(g, sys, Split(g, sys)); q.Cut > 1.25*squares || q.Imbalance > 1.02 {
		t.Errorf("%+v; sixteen squares would cut %d", q, squares)
	}
}

func TestDearLinksCarryLittle(t *testing.T) {
	// The two clusters are interleaved, so that their order gives no help.
	dear := func(p, q int) float64 { return float64(1 + 9*((p+q)%2)) }
	g, sys := grid(t, 48), system(t, []float64{1, 2, 1, 2, 1, 2, 1, 2}, dear)
	parts := Split(g, sys)
	if q := Measure(g, sys, parts); q.Imbalance > 1.03 {
		t.Errorf("%+v", q)
	}
	for v := range parts {
		parts[v] %= 2
	}
	if between := Measure(g, sys, parts).Cut; between > 1.4*48 {
		t.Errorf("%v edges join the clusters; a straight cut has 48", between)
	}
}

func TestOddGraphsAreSplitSensibly(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 150 {
		weights, count := make([]int, random.IntN(120)), 1+random.IntN(9)
		var edges [][2]int
		for v := range weights {
			if weights[v] = random.IntN(3) * 500; v > 0 && random.IntN(3) > 0 {
				edges = append(edges, [2]int{v, random.IntN(v) * random.IntN(2)})
			}
		}
		g, sys := graphOf(t, weights, edges), system(t, slices.Repeat([]float64{1}, count), one)
		parts := Split(g, sys)
		// Dealing the vertices out one by one would do this well.
		if q, bound := Measure(g, sys, parts), sum(g.work)/float64(count)+1000+float64(len(edges)); q.Time > bound {
			t.Fatalf("weights %v, edges %v, %d parts: %+v is over %v", weights, edges, count, q, bound)
		}
		if !slices.Equal(parts, Split(g, sys)) {
			t.Fatal("a second split differs")
		}
	}
}

func TestGraphForms(t *testing.T) {
	for text, want := range map[string]string{
		"2 1\n2\n1\n":                          "[1 1] [1 1]",
		"\ufeff% note\r\n2 1 1\r\n2 5\r\n1\t5": "[1 1] [5 5]",
		"2 1 010\n3 2\n% note\n4 1\n\n":        "[3 4] [1 1]",
		"2 1 111 2\n9 1 2 2 6\n9 3 4 1 6\n":    "[3 7] [6 6]",
		"3 1\n2\n1\n% end\n":                   "[1 1 1] [1 1]",
		"4 1\n2\n1\n":                          "[1 1 1 1] [1 1]",
		"3 1\n2\n1\n\n\n \n% end\n\n":          "[1 1 1] [1 1]",
		"# note\r2 1 % sizes\r2 % first\r1":    "[1 1] [1 1]",
		"2 1 011 0\n3 2 5\n\n4 1 5\n\n":        "[3 4] [5 5]",
		"2 1 001 1\n\n2 5.0\n\n1 5.0e+00\n":    "[1 1] [5 5]",
		"3 1\n2\n1":                            "[1 1 1] [1 1]",
		"\xff\xfe1\x00 \x000\x00\n\x00\n\x00":  "[1] []",
	} {
		if g := read(t, text); fmt.Sprint(g.work, g.traffic) != want {
			t.Errorf("%q gives %v %v, want %s", text, g.work, g.traffic, want)
		}
	}
}

func TestGraphMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "it is empty",
		"% only this":         "it is empty",
		"2 1 001 2":           "line 1: it gives each vertex 2 weights",
		"2 1 1\n2 1.5\n1 1.5": "line 2: an edge's weight must be a whole number",
		"two 1":               `line 1: the number of vertices must be a whole number`,
		"2 1 12":              "line 1: the format must be",
		"2000000000 1\n2\n1":  "line 3: the file ends after 2 of",
		"2 1\n% note\n0\n1":   "line 3: a neighbour must be a whole number from 1 to 2",
		"2 1 1\n2\n1 1":       "line 2: an edge's weight is missing",
		"2 1\n1\n\n":          "line 2: vertex 1 has an edge to itself",
		"3 1\n\n3\n1":         "line 3: vertex 2 has an edge to 3, which has none",
		"2 2\n2\n1 1":         "line 3: vertex 2 has its edge to 1 twice",
		"2 1 1\n2 4\n1 5":     "line 2: the edge from 1 to 2 weighs 4 here, and 5",
		"2 2\n2\n1":           "line 1: it gives 2 edges, but the file has 1",
		"2 1\n2\n1\n1":        "line 4: there are more than the 2 vertices",
	} {
		if _, err := ReadGraph([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestSystemMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`{"speed": [1]}`:  "unknown field",
		"{\n\"s\": [1,]}": "line 2: invalid character",
		`{"s": [1, 1], "c": [[null, null], [1, 0]]}`: "from processor 0 to 1 costs NaN",
		`{"s": [1]}}`:                           "goes on after",
		`{"s": []}`:                             "1 to 4096 processors",
		`{"s": [1, 0]}`:                         "processor 1 takes 0",
		`{"s": [1, 1], "c": [[0, 1]]}`:          "2 rows of 2 costs",
		`{"s": [1, 1], "c": [[0, -1], [1, 0]]}`: "from processor 0 to 1 costs -1",
	} {
		if _, err := ReadSystem([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
