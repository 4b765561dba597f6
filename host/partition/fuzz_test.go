package partition

import (
	"math"
	"testing"
)

func FuzzGraph(f *testing.F) {
	const system = `{"s": [1, 2], "c": [[0, 10], [10, 0]]}`
	f.Add("4 4\n2 4\n1 3\n2 4\n3 1\n", system)
	f.Add("% weights\n3 2 111 2\n1 5 6 2 9\n1 1 1 1 9 3 2\r\n2 0 0 2 2", system)
	f.Add("2 0 010\n0\n7\n", `{"s": [1, 1, 1]}`)
	f.Fuzz(func(t *testing.T, graph, system string) {
		g, err := ReadGraph([]byte(graph))
		sys, unsound := ReadSystem([]byte(system))
		if err != nil || unsound != nil {
			return
		}
		if q := Measure(g, sys, Split(g, sys)); math.IsNaN(q.Time+q.Imbalance+q.Deviation) || q.Time < 0 || q.Cut < 0 {
			t.Errorf("the split measures %+v", q)
		}
	})
}
