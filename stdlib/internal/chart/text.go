package chart

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// The sizes of text, and the shares of its size that it takes.
const (
	titleSize = 13
	labelSize = 11
	tickSize  = 10

	capitalHeight = 0.72
	lineSpacing   = 1.25
	exponentSize  = 0.75
	exponentRise  = 0.42
)

// typeface has the widths of Arial and Helvetica, so the layout holds where a viewer of SVG takes one of those.
var typeface = sync.OnceValue(func() *sfnt.Font {
	parsed, err := sfnt.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err) // It is compiled in.
	}
	return parsed
})

// unitsPerEm is the size at which the typeface's own whole numbers come out.
const unitsPerEm fixed.Int26_6 = 2048

// glyphs calls a function with each glyph of a text, and where it starts in the typeface's units. It returns where the text ends.
func glyphs(text string, each func(glyph sfnt.GlyphIndex, start fixed.Int26_6)) (end fixed.Int26_6) {
	var buffer sfnt.Buffer
	for _, r := range text {
		glyph, _ := typeface().GlyphIndex(&buffer, r) // It is 0, an empty box, for one that the typeface lacks.
		advance, _ := typeface().GlyphAdvance(&buffer, glyph, unitsPerEm, 0)
		if glyph == 0 { // A viewer of SVG will find it elsewhere, and it may be as wide as Chinese.
			advance = unitsPerEm
		}
		each(glyph, end)
		end += advance
	}
	return end
}

func textWidth(text string, size float64) float64 {
	return times(float64(glyphs(text, func(sfnt.GlyphIndex, fixed.Int26_6) {}))/float64(unitsPerEm), size)
}

func (n number) width() float64 {
	return textWidth(n.text, tickSize) + textWidth(n.exponent, exponentSize*tickSize)
}

// paint takes the left end of the baseline.
func (n number) paint(s surface, at point) {
	s.text(n.text, tickSize, at, false)
	if n.exponent != "" {
		s.text(n.exponent, exponentSize*tickSize, at.plus(point{textWidth(n.text, tickSize), exponentRise * tickSize}), false)
	}
}

// A paragraph is a user's text, cut into lines.
type paragraph struct {
	lines []string
	size  float64
}

// wrap cuts a text at its line ends, and where it would pass a width. What needs more than five lines ends in an ellipsis.
func wrap(text string, size, width float64) paragraph {
	const mostLines = 5
	p := paragraph{size: size}
	for rest := strings.TrimSpace(strings.Map(printable, text)); rest != ""; {
		end := lineEnd(rest, size, width)
		if len(p.lines) == mostLines-1 && end < len(rest) {
			p.lines = append(p.lines, rest[:lineEnd(rest, size, width-size)]+"…")
			break
		}
		p.lines = append(p.lines, rest[:end])
		rest = strings.TrimPrefix(strings.TrimLeft(rest[end:], " "), "\n")
	}
	return p
}

// printable replaces the characters that XML forbids, or that have no shape.
func printable(r rune) rune {
	if r != '\n' && (unicode.IsControl(r) || r == 0xfffe || r == 0xffff) {
		return ' '
	}
	return r
}

// lineEnd returns the end of the first line. That is at a space, if there is one that fits.
func lineEnd(text string, size, width float64) int {
	const longest = 2000 // Some characters have no width.
	lastSpace, used := 0, 0.0
	for at, r := range text {
		if r == '\n' {
			return at
		}
		if r == ' ' {
			lastSpace = at
		}
		used += textWidth(string(r), size)
		switch isFull := used > width || at > longest; {
		case isFull && lastSpace > 0:
			return lastSpace
		case isFull && at > 0:
			return at
		}
	}
	return len(text)
}

func (p paragraph) height() float64 { return times(float64(len(p.lines))*lineSpacing, p.size) }

func (p paragraph) width() (widest float64) {
	for _, line := range p.lines {
		widest = max(widest, textWidth(line, p.size))
	}
	return widest
}

// paint puts the top of the paragraph at a point, and that share of each line before the point. Turned text reads upwards.
func (p paragraph) paint(s surface, top point, before float64, isTurned bool) {
	for i, line := range p.lines {
		back, down := times(before, textWidth(line, p.size)), times(times(float64(i), lineSpacing)+0.95, p.size)
		start := point{-back, -down}
		if isTurned {
			start = point{down, -back}
		}
		s.text(line, p.size, top.plus(start), isTurned)
	}
}
