package calendar

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// Flags such as that of %-d say how to pad, which means nothing to a parser.
var (
	paddingFlag = lazyRegexp(`(%%)|(%)[-_0^#]`)
	leapSecond  = lazyRegexp(`(59\D?)60`)
)

func parsePattern(s, pattern string, location *time.Location) (time.Time, error) {
	if !strings.Contains(pattern, "%") {
		return time.Time{}, errNoDirective
	}
	plain := strings.Join(strings.Fields(paddingFlag().ReplaceAllString(pattern, "$1$2")), " ")
	t, err := timefmt.ParseInLocation(s, plain, location)
	if err != nil {
		return t, fmt.Errorf("%s does not fit the pattern %s", text.Quote(s), text.Quote(pattern))
	}
	spelled := t
	if (strings.Contains(plain, "%Z") || strings.Contains(plain, "%+")) && !strings.Contains(plain, "z") {
		name, _ := t.Zone()
		zone, err := zoneInText(name, location)
		if err != nil {
			return t, fmt.Errorf("%s %w", text.Quote(s), err)
		}
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	}
	isLeapSecond := endsLeapSecond(t) && spells(leapSecond().ReplaceAllString(s, "${1}59"), plain, spelled.Add(-time.Second))
	if !spells(s, plain, spelled) && !isLeapSecond {
		return t, fmt.Errorf("%s is no date or time: it would run over to %s; check it, and the order of the pattern", text.Quote(s), spelled.Format(time.DateTime))
	}
	return t, nil
}

// spells reports whether s has the numbers that the pattern gives for t. The parser lets 30 February run
// over into March, and likewise a week, a day of the year or a second; such a time is spelled with others.
// Zeros do not count, since padding and fractions may have any number of them.
func spells(s, pattern string, t time.Time) bool {
	digits := func(s string) string {
		return strings.Map(func(r rune) rune {
			if r < '1' || r > '9' {
				return -1
			}
			return r
		}, s)
	}
	if digits(s) == digits(timefmt.Format(t, pattern)) {
		return true
	}
	// With %p, the parser takes %H for an hour of the half day too.
	halves := strings.NewReplacer("%H", "%I", "%k", "%I", "%T", "%I:%M:%S", "%X", "%I:%M:%S", "%R", "%I:%M")
	return strings.Contains(strings.ToLower(pattern), "%p") && digits(s) == digits(timefmt.Format(t, halves.Replace(pattern)))
}

// endsLeapSecond reports whether t may have been written with second 60. Seconds since 1970
// do not count leap seconds, so 23:59:60 UTC is the first second of the next day.
func endsLeapSecond(t time.Time) bool { return t.Unix()%(24*60*60) == 0 }

// lazyRegexp compiles on first use, so that a program which has no need of it starts no later.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
