package calendar

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestFormsWithOneMeaning(t *testing.T) {
	for want, forms := range map[string][]string{
		"2024-03-14T00:00:00Z": {
			"2024-03-14", "20240314", "2024-W11-4", "2024W114", "2024-074", "2024074", "+002024-03-14", "2024-03-14Z", "2024-03-13T24:00", "2024-03-13 24:00:00",
			"2024/03/14", "2024/3/14", "2024.03.14", "2024-3-14", "2024年3月14日", "14 Mar 2024", "14 march 2024", "14MAR2024", "14-Mar-24", "14. Mar. 2024",
			"March 14, 2024", "Mar 14th 2024", "Thursday, the 14th of March 2024", "2024-Mar-14", "14/03/2024", "3/14/2024", "14.03.2024", "14.3.24", "3/14/24",
			"14 Mar 2024 12:00 AM", " 14\u00a0Mar\t2024\n",
		},
		"2024-03-14T15:30:00Z": {
			"2024-03-14T15:30", "2024-03-14t15:30:00z", "20240314T153000Z", "20240314T1530", "20240314153000", "20240314_153000", "2024-03-14T15,5", "2024-W11-4T15:30Z",
			"2024-03-14T16:30+01", "2024-03-14T21:00:00+0530", "2024-03-14T10:30−05:00", "2024-03-14 16:30:00 +01:00", "2024-03-14T16:30+01:00[Europe/Paris]",
			"2024-03-14 15:30:00 UTC", "2024-03-14 16:30:00 +0100 CET", "2024-03-14 18:30:00 +0300 +03", "2024:03:14 15:30:00", "2024-03-14 3:30 PM", "2024-3-14T15:30",
			"Thu, 14 Mar 2024 16:30:00 +0100", "Thu, 14 Mar 2024 16:30:00 +0100 (CET)", "Thu, 14 Mar 2024 15:30:00 GMT", "14 Mar 2024 09:30 CST",
			"Thursday, 14-Mar-24 15:30:00 GMT", "Thu Mar 14 15:30:00 2024", "Thu Mar 14 16:30:00 CET 2024", "Thu Mar 14 18:30:00 +03 2024", "Thu Mar 14 16:30:00 2024 +0100",
			"Thu 14 Mar 2024 11:30:00 AM EDT", "Thu Mar 14 03:30:00 PM UTC 2024", "Thu Mar 14 2024 16:30:00 GMT+0100 (Central European Standard Time)",
			"14/Mar/2024:17:30:00 +0200", "3/14/2024, 3:30:00\u202fPM", "March 14, 2024 at 3:30 p.m.", "3:30pm, 14 March 2024", "15:30 14 MAR 2024", "14 Mar 2024 17:30 UTC+2",
		},
		"2024-03-04T09:00:00Z":    {"Mon Mar  4 09:00:00 2024", "4 Mar 2024 9am", "2024-03-04T09", "2024-03-04 9:00", "Mon 03/04/2024 9:00"},
		"2024-03-14T15:30:00.25Z": {"2024-03-14T15:30:00,25", "20240314T153000.250000000000Z", "14 Mar 2024 15:30:00.25"},
		"2024-03-14T15:30:30Z":    {"2024-03-14T15:30.5"},
		"2024-03-01T00:00:00Z":    {"2024-03", "March 2024", "03/2024"},
		"2024-01-01T00:00:00Z":    {"2024", "2024-W01", "01/01/2024"},
		"2021-01-03T00:00:00Z":    {"2020-W53-7"},
		"2017-01-01T00:00:00Z":    {"2016-12-31T23:59:60Z", "2017-01-01T00:59:60+01:00"},
	} {
		for _, form := range forms {
			seconds, err := Parse(form, "", "UTC")
			if got := time.UnixMilli(int64(seconds * 1000)).UTC().Format(time.RFC3339Nano); err != nil || got != want {
				t.Errorf("%q gives %s (%v), not %s", form, got, err, want)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for want, forms := range map[string][]string{
		"is ambiguous":         {"01/02/2024", "1.2.2024 10:00", "14/03/24"},
		"is no date":           {"2023-02-29", "20241301", "2023-366", "2024-000", "2024-W53-1", "2024-W10-8", "31 Apr 2024", "02/30/31", "13/13/2024", "Fri, 14 Mar 2024"},
		"is no time":           {"2024-03-14T24:01", "2024-03-14 25:00", "2024-03-14 10:60", "2024-03-14T10:30:60Z", "14 Mar 2024 13:00 AM"},
		"lacks a year":         {"Mar 14 10:00:00", "Mar-24"},
		"is a number":          {"45365", "1710374400", "2024.5"},
		"no one offset":        {"Thu Mar 14 10:00:00 IST 2024", "Thu Mar 14 10:00:00 CST 2024", "2024-03-14 10:00 Europe/Oslo"},
		"no zone has":          {"2024-03-14T10:00+25:00"},
		"not a date in a know": {"", "10:30", "yesterday", "2024-03-14 10:00 or so", "2024-03-14-10", "2024-03-14T10:00[Europe/Oslo]", "2024-03-14 10.30"},
	} {
		for _, form := range forms {
			if _, err := Parse(form, "", "UTC"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, not %q", form, err, want)
			}
		}
	}
	if got, err := Parse("Thu Jan 1 05:30:00 IST 1970", "", "+05:30"); got != 0 || err != nil {
		t.Errorf("with its offset given, IST gives %v (%v)", got, err)
	}
}

func TestNoDirectiveRunsOver(t *testing.T) {
	for form, pattern := range map[string]string{
		"02/30/31": "%D", "04/31/24": "%x", "Fri Feb 30 10:00:00 2024": "%c", "30 2 2024": "%e %m %Y", "31-Jun-2024": "%v", "2023-02-29": "%F", "20230229": "%Y%m%d",
		"2023 366": "%Y %j", "2024 53 1": "%G %V %u", "2023 53 6": "%Y %U %w", "2024 00 0": "%Y %U %w", "10:30:60": "%T", "13:00 AM": "%H:%M %p",
	} {
		if got, err := Parse(form, pattern, "UTC"); err == nil || !strings.Contains(err.Error(), "run over") {
			t.Errorf("%q by %q gives %v (%v)", form, pattern, got, err)
		}
	}
	for year := 2023; year <= 2024; year++ {
		for i := range 12 * 31 {
			month, day := 1+i/31, 1+i%31
			_, missing := dayOf(year, month, day)
			for pattern, form := range map[string]string{"%Y%m%d": "%d%02d%02d", "%e%m%Y": "%02[3]d%02[2]d%[1]d", "%m/%d/%Y": "%[2]d/%[3]d/%[1]d"} {
				if _, err := Parse(fmt.Sprintf(form, year, month, day), pattern, "UTC"); (err == nil) != (missing == nil) {
					t.Errorf("%d-%d-%d by %q gives %v", year, month, day, pattern, err)
				}
			}
		}
	}
}

func TestPatternsReadWhatTheyWrite(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := float64(random.Int64N(3e9))
		for _, pattern := range []string{"%c", "%D %r", "%-d.%-m.%Y %k:%M:%S.%f", "%G-W%V-%u %T%z", "%Y %j %X %:z", "%Y %U %w %T", "%s", "%A %B %_d %Y %I:%M:%S %p"} {
			form, _ := Format(want, pattern, "-03:30")
			if got, err := Parse(form, pattern, "-03:30"); got != want || err != nil {
				t.Fatalf("%q by %q gives %v (%v), not %v", form, pattern, got, err, want)
			}
		}
	}
	for _, c := range []struct {
		form, pattern string
		want          float64
	}{
		{"1970-01-01 23:59:60", "%F %T", 86400}, {"1970 03 PM", "%Y %H %p", 15 * 3600}, {"1970 CET", "%Y %Z", -3600}, {"1970 +03", "%Y %Z", -3 * 3600}, {"1970 Z", "%Y %z", 0},
	} {
		if got, err := Parse(c.form, c.pattern, "UTC"); got != c.want || err != nil {
			t.Errorf("%q by %q gives %v (%v)", c.form, c.pattern, got, err)
		}
	}
}
