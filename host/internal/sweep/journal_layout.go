package sweep

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A layout is what a journal's rows need in the way of columns.
type layout struct {
	code           string // The sweep's own.
	params, fields map[string]place
	foreign        map[int64]bool // The rows that other code has had a part in.
	extras         extras
	defaults       defaults
}

// A place is where a name is first seen, in point order.
type place struct{ point, position int64 }

func newLayout(code string) layout {
	return layout{code: code, params: map[string]place{}, fields: map[string]place{}, foreign: map[int64]bool{}, defaults: defaults{}}
}

func (l *layout) add(row *Row) {
	see := func(places map[string]place, name string, position int) {
		if seen, ok := places[name]; !ok || seen.point > row.Number {
			places[name] = place{row.Number, int64(position)}
		}
	}
	for i, name := range row.Names {
		see(l.params, name, i)
	}
	for i, field := range row.Result {
		see(l.fields, field.Name, i)
	}
	delete(l.foreign, row.Number)
	if row.Code != l.code {
		l.foreign[row.Number] = true
	}
	l.extras.seed = l.extras.seed || row.Seed != nil
	l.extras.repeat = l.extras.repeat || row.Repeat > 0
	l.extras.reports = l.extras.reports || row.Reports.Count > 0
	l.extras.parent = l.extras.parent || row.Clone != nil
	l.extras.code = len(l.foreign) > 0
}

// columns returns the names of all rows' params and of their results' fields, in an
// order that does not depend on which point finished first.
func (j *Journal) columns() (params, fields []string, _ extras) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return inOrder(j.layout.params), inOrder(j.layout.fields), j.layout.extras
}

// defaults has the Defaults of each Code, by its ID.
type defaults map[string]map[string]string

// of goes by the code that has run a point last, since an update gives a param its new default.
func (d defaults) of(point Point) map[string]string {
	return d[point.Code[strings.LastIndexByte(point.Code, '+')+1:]]
}

// knownDefaults are not changed once the journal is open.
func (j *Journal) knownDefaults() defaults { return j.layout.defaults }

// asRun adds to a point the params that the plan's program still has, with the defaults that they had for it.
func (j *Journal) asRun(point Point, plan *Plan) Point {
	if point.ranLast(j.layout.code) {
		return point
	}
	point.Names, point.Values = slices.Clone(point.Names), slices.Clone(point.Values)
	for _, param := range plan.declared {
		if value, known := j.layout.defaults.of(point)[param.Name]; known && !slices.Contains(point.Names, param.Name) {
			point.Names, point.Values = append(point.Names, param.Name), append(point.Values, value)
		}
	}
	return point
}

func inOrder(places map[string]place) []string {
	return slices.SortedFunc(maps.Keys(places), func(a, b string) int {
		return cmp.Or(cmp.Compare(places[a].point, places[b].point), cmp.Compare(places[a].position, places[b].position))
	})
}
