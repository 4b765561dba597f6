package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// longest is far more bytes than any date has.
const longest = 200

var errUnknownForm = errors.New(`is not a date in a known form, such as 2031-04-09T14:30:00Z or 9 Apr 2031; give a pattern, such as "%d/%m/%Y"`)

// A stamp is the text of a time, taken apart. What it lacks is "".
type stamp struct {
	date                           string
	hour, minute, second, fraction string // the fraction is of the last of the others
	half                           string // "a" or "p"
	zone                           string
}

const offsetPart = `[-+]\d\d?(?::?\d\d){0,2}`

var (
	isoForm = lazyRegexp(`(?i)^(\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d|\d{3})|[-+]\d{5,6}-\d\d-\d\d)` +
		`(?:[T _](\d\d)(?::?(\d\d)(?::?(\d\d))?)?(?:[.,](\d+))? ?)?(Z|[-+]\d\d(?::?\d\d){0,2})?$`)
	runTogether = lazyRegexp(`^([12]\d{7})(\d\d)(\d\d)(\d\d)?(?:\.(\d+))?(Z|` + offsetPart + `)?$`)
	// What comes before a clock, the clock, and what follows. The date may be on either side.
	clockForm = lazyRegexp(`(?i)^(|.*?[ ,T_@]|.*?/\d{4}:)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([ap])\.?m\b\.?)?| ?([ap])\.?m\b\.?)([^:\d].*|)$`)
	// An offset counts for more than a name beside it.
	offsetAfterClock = lazyRegexp(`^((?:.*? )??(?:GMT|UTC)?)(` + offsetPart + `)(?: [A-Z]{3,5}| [-+]\d+)?( \d{4}|)$`)
	nameAfterClock   = lazyRegexp(`(?:^| )([A-Z]{1,5}|[A-Z][a-z]+/[\w/]+|utc|gmt|z)( \d{4}|)$`)
	// Mail and JavaScript explain the offset in round brackets, and Java in square ones.
	remark = lazyRegexp(`(\d|Z|GMT|UTC) ?(\([^)]*\)|\[[^\]]*\])$`)
)

// parseAny reads a time whose blanks are single spaces.
func parseAny(s string, location *time.Location) (time.Time, error) {
	if len(s) > longest {
		return time.Time{}, fmt.Errorf("%s %w", text.Quote(s), errUnknownForm)
	}
	t, err := takeApart(strings.ReplaceAll(s, "−", "-")).time(location)
	if err != nil {
		return t, fmt.Errorf("%s %w", text.Quote(s), err)
	}
	return t, nil
}

func takeApart(s string) stamp {
	parts := isoForm().FindStringSubmatch(s)
	if parts == nil {
		parts = runTogether().FindStringSubmatch(s)
	}
	if parts != nil && !isLookalike(s, parts) {
		return stamp{date: parts[1], hour: parts[2], minute: parts[3], second: parts[4], fraction: parts[5], zone: parts[6]}
	}
	if bare := remark().ReplaceAllString(s, "$1"); bare != s {
		if st := takeApart(bare); st.zone != "" {
			return st
		}
	}
	date, rest := "", s
	if exif := exifDate().FindString(s); exif != "" {
		date, rest = strings.ReplaceAll(exif, ":", "-"), s[len(exif):]
	}
	parts = clockForm().FindStringSubmatch(rest)
	if parts == nil {
		return stamp{date: date + rest}
	}
	st := stamp{hour: parts[2], minute: parts[3], second: parts[4], fraction: parts[5], half: strings.ToLower(parts[6] + parts[7])}
	before, after := strings.TrimSuffix(parts[1], ":"), parts[8]
	if len(before) > 1 && before[len(before)-2]-'0' <= 9 {
		before = strings.TrimRight(before, "Tt_")
	}
	if zone := offsetAfterClock().FindStringSubmatch(after); zone != nil {
		st.zone, after = zone[2], strings.NewReplacer("GMT", "", "UTC", "").Replace(zone[1])+zone[3]
	} else if zone := nameAfterClock().FindStringSubmatch(after); zone != nil && monthNamed(zone[1]) == 0 {
		st.zone, after = zone[1], strings.TrimSuffix(after, zone[0])+zone[2]
	}
	st.date = strings.Trim(date+before+" "+after, " ,@")
	// In mail it is America's, by RFC 2822. From `date` it may be China's.
	if st.zone == "CST" && after == "" && mailDate().MatchString(st.date) {
		st.zone = "-06"
	}
	return st
}

// isLookalike reports whether a text fits ISO 8601 only by chance: 2024-03-14-10 has no
// offset, and whoever types "2024-03-14 10.30" does not mean 0.30 of an hour.
func isLookalike(s string, parts []string) bool {
	hour, minute, fraction, zone := parts[2], parts[3], parts[5], parts[6]
	return hour == "" && len(zone) == len("-10") || minute == "" && fraction != "" && !strings.ContainsAny(s, "Tt")
}

var (
	exifDate = lazyRegexp(`^\d{4}:\d\d:\d\d\b`)
	mailDate = lazyRegexp(`^(\w{3}, )?\d\d? \w{3} \d+$`)
)

func (st stamp) time(location *time.Location) (time.Time, error) {
	day, err := readDate(st.date)
	if err != nil {
		return day, err
	}
	if st.zone != "" {
		if st.zone[0] < 'A' && fixedZone(st.zone) == nil {
			return day, fmt.Errorf("has the offset %s, which no zone has", st.zone)
		}
		location, err = zoneInText(st.zone, location)
		if err != nil {
			return day, err
		}
	}
	hour, minute, second := atoi(st.hour), atoi(st.minute), atoi(st.second)
	switch {
	case st.half == "a" && hour == 12:
		hour = 0
	case st.half == "p" && hour > 0 && hour < 12:
		hour += 12
	case st.half == "a" && hour > 12, st.half == "p" && (hour == 0 || hour > 23):
		return day, fmt.Errorf("is no time: there is no hour %d %sm", hour, st.half)
	}
	unit := time.Second
	if st.minute == "" {
		unit = time.Hour
	} else if st.second == "" {
		unit = time.Minute
	}
	fraction, _ := strconv.ParseFloat("0."+cmp.Or(st.fraction, "0"), 64)
	whole := time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, 0, location)
	isMidnight := hour == 24 && minute == 0 && second == 0 && fraction == 0
	if hour > 23 && !isMidnight || minute > 59 || second > 60 || second == 60 && !endsLeapSecond(whole) {
		return day, errors.New("is no time: a day runs from 00:00:00 to 24:00:00, and only 23:59 UTC can have a second 60")
	}
	return whole.Add(time.Duration(math.Round(fraction * float64(unit)))), nil
}
