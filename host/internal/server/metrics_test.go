package server

import "testing"

func TestMetricsAreInTheTextFormat(t *testing.T) {
	var page metricsPage
	page.gauge("moves", "Moves.", 1e10)
	page.gauge("seats", "Seats.", 0.5, label("a", "x\"\\\n"), label("b", ""))
	page.gauge("seats", "", 2, label("a", "y"))
	const want = `# HELP moves Moves.
# TYPE moves gauge
moves 10000000000
# HELP seats Seats.
# TYPE seats gauge
seats{a="x\"\\\n",b=""} 0.5
seats{a="y"} 2
`
	if page.text != want {
		t.Errorf("got\n%s", page.text)
	}
}
