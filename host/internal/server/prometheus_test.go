package server

import "testing"

func TestFormat(t *testing.T) {
	got := formatMetrics([]metric{
		{Name: "moves_total", Help: "Moves.", Value: 1e10},
		{Name: "seats", Help: "Seats.", Value: 0.5, Labels: []metricLabel{{"a", "x\"\\\n"}, {"b", ""}}},
		{Name: "seats", Value: 2, Labels: []metricLabel{{"a", "y"}}},
	})
	const want = `# HELP moves_total Moves.
# TYPE moves_total counter
moves_total 10000000000
# HELP seats Seats.
# TYPE seats gauge
seats{a="x\"\\\n",b=""} 0.5
seats{a="y"} 2
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
