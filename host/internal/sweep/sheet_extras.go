package sweep

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// extras say which of the columns after "error" there are.
type extras struct{ seed, repeat, code, reports, parent bool }

// An extra is such a column.
type extra struct {
	name string
	cell func(Row) json.RawMessage
}

var null = json.RawMessage("null")

func integer(n int64) json.RawMessage { return strconv.AppendInt(nil, n, 10) }

func (e extras) columns() (all []extra) {
	add := func(wanted bool, name string, cell func(Row) json.RawMessage) {
		if wanted {
			all = append(all, extra{name, cell})
		}
	}
	add(e.seed, runSeedName, func(row Row) json.RawMessage {
		if row.Seed == nil {
			return null
		}
		return integer(*row.Seed)
	})
	add(e.repeat, repeatName, func(row Row) json.RawMessage { return integer(row.Repeat + 1) })
	add(e.code, "code", func(row Row) json.RawMessage { return FieldText(row.Code) })
	add(e.reports, "reports", func(row Row) json.RawMessage { return integer(row.Reports.Count) })
	add(e.reports, "reported", func(row Row) json.RawMessage {
		if text := row.Reports.latest(); IsNumber(text) || text == "" {
			return json.RawMessage(cmp.Or(text, "null"))
		}
		return FieldText(strings.ToLower(strings.TrimPrefix(row.Reports.latest(), "+")))
	})
	add(e.parent, "parent", func(row Row) json.RawMessage {
		if row.Clone == nil {
			return null
		}
		return integer(row.Clone.Parent + 1)
	})
	return all
}
