package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

var (
	calendarDate = lazyRegexp(`^(\d{4})(\d\d)(\d\d)$|^\+(\d{5,6})-(\d\d)-(\d\d)$`)
	weekDate     = lazyRegexp(`(?i)^(\d{4})-?W(\d\d)(?:-?(\d))?$`)
	ordinalDate  = lazyRegexp(`^(\d{4})-?(\d{3})$`)
	// A number with any ending such as "th", or a word, and then what parts it from the next.
	datePart = lazyRegexp(`(?i)^(?:(\d+)(?:(?:st|nd|rd|th)\b)?|([a-z]+))[-/., '年月日]*`)

	errNoSuchDay = errors.New("is no date: there is no such day or month; check it")
)

// readDate returns the start of a day in UTC.
func readDate(s string) (time.Time, error) {
	if parts := calendarDate().FindStringSubmatch(s); parts != nil {
		return dayOf(atoi(parts[1]+parts[4]), atoi(parts[2]+parts[5]), atoi(parts[3]+parts[6]))
	}
	if parts := ordinalDate().FindStringSubmatch(s); parts != nil {
		day := time.Date(atoi(parts[1]), time.January, atoi(parts[2]), 0, 0, 0, 0, time.UTC)
		if day.Year() != atoi(parts[1]) {
			return day, errNoSuchDay
		}
		return day, nil
	}
	if parts := weekDate().FindStringSubmatch(s); parts != nil {
		return dayOfWeek(atoi(parts[1]), atoi(parts[2]), parts[3])
	}
	return readWords(s)
}

func dayOf(year, month, day int) (time.Time, error) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(t.Month()) != month || t.Day() != day {
		return t, errNoSuchDay
	}
	return t, nil
}

func dayOfWeek(year, week int, weekday string) (time.Time, error) {
	day := 1
	if weekday != "" {
		day = atoi(weekday)
	}
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC) // It is always in week 1.
	sinceMonday := (int(fourth.Weekday()) + 6) % 7
	t := fourth.AddDate(0, 0, 7*(week-1)+day-1-sinceMonday)
	if y, w := t.ISOWeek(); y != year || w != week {
		return t, errors.New("is no date: there is no such week, or day of a week; check it")
	}
	return t, nil
}

// abbreviates reports whether a word is a name, or three or more of its first letters.
func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// monthNamed returns 1 to 12, or 0.
func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

// readWords reads a date made of numbers, and perhaps the names of its month and its weekday.
func readWords(s string) (time.Time, error) {
	var numbers []string
	var month int
	var weekday string
	for rest := s; rest != ""; {
		part := datePart().FindStringSubmatch(rest)
		switch {
		case part == nil:
			return time.Time{}, errUnknownForm
		case part[1] != "":
			numbers = append(numbers, part[1])
		case month == 0 && monthNamed(part[2]) != 0:
			month = monthNamed(part[2])
		case weekday == "" && isWeekday(part[2]):
			weekday = part[2]
		case !slices.Contains([]string{"of", "the", "at", "on"}, strings.ToLower(part[2])):
			return time.Time{}, errUnknownForm
		}
		rest = rest[len(part[0]):]
	}
	var days []time.Time
	var err error
	if month != 0 {
		days, err = withMonth(numbers, month)
	} else {
		days, err = fromNumbers(numbers, s)
	}
	if err != nil {
		return time.Time{}, err
	}
	actual := days[0].Weekday()
	days = slices.DeleteFunc(slices.Compact(days), func(t time.Time) bool { return weekday != "" && !abbreviates(weekday, t.Weekday().String()) })
	switch len(days) {
	case 0:
		return time.Time{}, fmt.Errorf("is no date: that day is a %s; check it, or leave the weekday out", actual)
	case 1:
		return days[0], nil
	}
	return time.Time{}, fmt.Errorf("is ambiguous, and may be %s or %s; give a pattern, such as %s",
		days[0].Format("2 January 2006"), days[1].Format("2 January 2006"), patternsFor(s, numbers))
}

// patternsFor suggests the two usual orders, with the text's own separator.
func patternsFor(s string, numbers []string) string {
	sep, year := "/", "%y"
	if i := strings.IndexAny(s, "-/."); i >= 0 {
		sep = s[i : i+1]
	}
	if len(numbers[2]) == 4 {
		year = "%Y"
	}
	return fmt.Sprintf("%q or %q", "%d"+sep+"%m"+sep+year, "%m"+sep+"%d"+sep+year)
}

// yearOf reads two digits as %y does.
func yearOf(digits string) int {
	year := atoi(digits)
	switch {
	case len(digits) > 2:
		return year
	case year < 69:
		return 2000 + year
	}
	return 1900 + year
}

// shapeOf has a Y for each number of four digits, an n for each of one or two, and a ? for any other.
func shapeOf(numbers []string) string {
	var shape []byte
	for _, number := range numbers {
		shape = append(shape, "?nn?Y?"[min(len(number), 5)])
	}
	return string(shape)
}

func only(day time.Time, err error) ([]time.Time, error) { return []time.Time{day}, err }

func withMonth(numbers []string, month int) ([]time.Time, error) {
	switch shape := shapeOf(numbers); {
	case shape == "Y":
		return only(dayOf(atoi(numbers[0]), month, 1))
	case shape == "Yn":
		return only(dayOf(atoi(numbers[0]), month, atoi(numbers[1])))
	case shape == "nY", shape == "nn" && len(numbers[1]) == 2:
		return only(dayOf(yearOf(numbers[1]), month, atoi(numbers[0])))
	case shape == "n":
		return nil, errors.New("lacks a year of four digits; add one to the text")
	}
	return nil, errUnknownForm
}

// fromNumbers returns each day that the numbers may stand for, and at least one.
func fromNumbers(numbers []string, s string) ([]time.Time, error) {
	switch shape := shapeOf(numbers); {
	case shape == "Y" && s == numbers[0]:
		return only(dayOf(atoi(numbers[0]), 1, 1))
	case len(numbers) < 3 && strings.Trim(s, "0123456789.") == "" && s != "":
		return nil, errors.New("is a number, not a date; read seconds since 1970 with float, and a spreadsheet's day n as (n - 25569) * 86400")
	case shape == "Yn":
		return only(dayOf(atoi(numbers[0]), atoi(numbers[1]), 1))
	case shape == "nY":
		return only(dayOf(atoi(numbers[1]), atoi(numbers[0]), 1))
	case shape == "Ynn":
		return only(dayOf(atoi(numbers[0]), atoi(numbers[1]), atoi(numbers[2])))
	case shape != "nnY" && (shape != "nnn" || len(numbers[2]) != 2):
		return nil, errUnknownForm
	}
	var days []time.Time
	add := func(day time.Time, err error) {
		if err == nil {
			days = append(days, day)
		}
	}
	first, second, year := atoi(numbers[0]), atoi(numbers[1]), yearOf(numbers[2])
	add(dayOf(year, second, first))
	add(dayOf(year, first, second))
	if len(days) == 0 {
		return nil, errNoSuchDay
	}
	// A short year may come first. That is too rare to be the one reading of a mistyped date.
	if len(numbers[0]) == 2 && len(numbers[2]) == 2 && !strings.Contains(s, ".") {
		add(dayOf(yearOf(numbers[0]), second, atoi(numbers[2])))
	}
	return days, nil
}
