//go:build !race

package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

var show = flag.String("show", "", "a folder in which to leave the samples, to look at them")

var linear = Axis{Scale: "linear"}

func figureOf(series ...Series) *Figure {
	return &Figure{X: linear, Y: linear, Width: 4, Height: 3, DPI: 100, Grid: true, Legend: "best", Series: series}
}

func lineOf(x, y []float64) Series {
	return Series{Kind: Points, X: x, Y: y, LineStyle: "-", LineWidth: 1.5, MarkerSize: 5}
}

func dotsOf(x, y []float64) Series {
	return Series{Kind: Points, X: x, Y: y, Marker: "o", MarkerSize: 5}
}

func imageOf(columns int, cells ...float64) Series {
	x, y := []float64{-0.5, float64(columns) - 0.5}, []float64{-0.5, float64(len(cells)/columns) - 0.5}
	return Series{Kind: Image, X: x, Y: y, Cells: cells, Columns: columns, Colormap: "viridis", Colors: linear}
}

func filled(count int, value func(i float64) float64) []float64 {
	all := make([]float64, count)
	for i := range all {
		all[i] = value(float64(i))
	}
	return all
}

func counting(count int) []float64 { return filled(count, func(i float64) float64 { return i }) }

func noise(count int, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	return filled(count, func(float64) float64 { return float64(random.Int64N(1e6)+random.Int64N(1e6)) / 1e6 })
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// samples go through every way of drawing.
func samples() map[string]*Figure {
	wave, dashes := lineOf(counting(900), filled(900, func(i float64) float64 { return fmath.Sin(i / 50) })), lineOf(counting(9), noise(9, 1))
	wave.Label, dashes.Label, dashes.LineStyle, dashes.Marker = "wave", "dashes", "-.", "^"
	dashes.X = filled(9, func(i float64) float64 { return 110 * i })
	measured := dotsOf([]float64{1, 30, 500}, []float64{2, 3, 70})
	measured.Label, measured.YEnds, measured.XEnds = "measured", []float64{-1, 2, 50, 3, 5, 90}, []float64{0.5, 20, 300, 2, 40, 900}
	cloud := dotsOf(noise(30_000, 2), noise(30_000, 3))
	cloud.Alpha = new(0.1)
	tangle := lineOf(noise(60_000, 4), filled(60_000, func(i float64) float64 { return i / 6e4 }))
	bars := func(seed uint64) Series { return Series{Kind: Bars, X: counting(13), Y: noise(12, seed)} }
	all := map[string]*Figure{
		"lines": figureOf(wave, dashes), "errors": figureOf(measured), "crowd": figureOf(cloud, tangle),
		"bars": figureOf(bars(5), bars(6)), "heat": figureOf(imageOf(700, noise(700*9, 7)...)),
	}
	all["lines"].Title, all["lines"].X.Label, all["lines"].Y.Label = "Größe & <µ²>", "time (s)", "height"
	all["errors"].X.Scale, all["errors"].Y.Scale = "log", "log"
	all["heat"].Series[0].Colors = Axis{Label: "heat", Scale: "log", From: new(0.3)}
	return all
}

// The digests were made on one CPU, so this test compares any other with that. They are of what is drawn,
// since another release of Go may pack a PNG in another way.
func TestSamplesGiveTheSameBits(t *testing.T) {
	var got strings.Builder
	all := samples()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		asSVG, asPNG := must(all[name].Render("svg"))(t), must(all[name].Render("png"))(t)
		pixels := must(png.Decode(bytes.NewReader(asPNG)))(t).(*image.RGBA).Pix
		shapes := slices.DeleteFunc(strings.Split(string(asSVG), `"`), func(s string) bool { return strings.HasPrefix(s, "data:image/png") })
		fmt.Fprintf(&got, "%s %.8x %.8x\n", name, sha256.Sum256([]byte(strings.Join(shapes, ""))), sha256.Sum256(pixels))
		for ending, file := range map[string][]byte{".svg": asSVG, ".png": asPNG} {
			if *show != "" {
				must(0, os.WriteFile(filepath.Join(*show, name+ending), file, 0o666))(t)
			}
		}
	}
	want := strings.ReplaceAll(string(must(os.ReadFile("testdata/samples.txt"))(t)), "\r\n", "\n")
	if got.String() != want {
		t.Errorf("the samples differ from testdata/samples.txt; if that is meant, look at them with -show, and put this there:\n%s", &got)
	}
}

func TestTextStaysTextInSVG(t *testing.T) {
	f := figureOf()
	f.Title, f.X.Label, f.Y.Label = `</text><svg a="&amp;">`, "中\x00文\uffff!", `"data:image/jpg;`
	var file struct {
		Upright []string `xml:"g>text"`
		Turned  []string `xml:"g>g>g>text"`
	}
	must(0, xml.Unmarshal(must(f.Render("svg"))(t), &file))(t)
	if !slices.Contains(file.Upright, f.Title) || !slices.Contains(file.Upright, "中 文 !") || !slices.Equal(file.Turned, []string{f.Y.Label}) {
		t.Errorf("the texts are %q", file)
	}
}

// A checker is a surface on which all must be finite, and lie on the sheet.
type checker struct {
	sheet
	wrong []string
}

func (c *checker) see(what string, points ...point) {
	for _, p := range points {
		if !c.holds(p) {
			c.wrong = append(c.wrong, fmt.Sprint(what, " at ", p))
		}
	}
}

func (c *checker) fill(b box, _ color.NRGBA)      { c.see("a box", b.at(0, 0), b.at(1, 1)) }
func (c *checker) image(b box, _ *image.RGBA)     { c.see("an image", b.at(0, 0), b.at(1, 1)) }
func (c *checker) dots(centres []point, _ marker) { c.see("a dot", centres...) }

func (c *checker) stroke(path []point, _ pen) {
	for line := range lines(path) {
		c.see("a line", line...)
	}
}

func (c *checker) text(text string, size float64, at point, isTurned bool) {
	far := point{textWidth(text, size), capitalHeight * size}
	if isTurned {
		far = point{-far.y, far.x}
	}
	if text != "" {
		c.see(text, at, at.plus(far))
	}
}

func awkwardFigure(random *rand.Rand) *Figure {
	awkward := []float64{
		0, 1, -1, 1 + 0x1p-52, 1 + 1e-9, 3, 1e9, 1e9 + 1, 1e-300, 1e300, -1e300, 5e-324, 1e-323, 1e-319, 1e-310,
		math.MaxFloat64, -math.MaxFloat64, math.Nextafter(math.MaxFloat64, 0), math.NaN(), math.Inf(1), math.Inf(-1),
	}
	values := func(count int) []float64 {
		return filled(count, func(float64) float64 { return awkward[random.IntN(len(awkward))] })
	}
	words := func() string {
		return strings.Repeat([]string{"", "", "word ", "W", "a\n"}[random.IntN(5)], random.IntN(40))
	}
	axis := func() Axis {
		a := Axis{Label: words(), Scale: []string{"linear", "log"}[random.IntN(2)]}
		for _, limit := range []**float64{&a.From, &a.To} {
			if v := values(1)[0]; random.IntN(4) == 0 && isFinite(v) && (v > 0 || a.Scale != "log") {
				*limit = &v
			}
		}
		return a
	}
	count := random.IntN(4)
	line, dots, heat := lineOf(values(count), values(count)), dotsOf(values(count), values(count)), imageOf(2, values(4)...)
	line.LineStyle, dots.YEnds, heat.Colors = "--", values(2*count), axis()
	series := []Series{line, dots, heat, {Kind: Bars, X: values(count + 1), Y: values(count)}}[random.IntN(4)]
	series.Label = words()
	f := figureOf(series)
	f.Title, f.X, f.Y, f.Width, f.Height, f.DPI = words(), axis(), axis(), 6.4, 4.8, 36
	return f
}

func TestAwkwardFiguresStayOnTheSheetAndHaveTicks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		f := awkwardFigure(random)
		d := must(newDrawing(f))(t)
		c := &checker{sheet: d.sheet}
		d.paintData(c)
		d.paintAround(c)
		for _, r := range []ruler{d.xRuler, d.yRuler} {
			if ticks := labelled(r); len(ticks) < 2 || len(ticks) > 25 || ticks[0].number == ticks[1].number {
				c.wrong = append(c.wrong, fmt.Sprint("the ticks ", ticks))
			}
		}
		if len(c.wrong) > 0 {
			t.Fatalf("figure %d, on the scales %+v and %+v, has %q", i, *d.x, *d.y, c.wrong)
		}
		if i%50 == 0 {
			must(f.Render("png"))(t)
		}
	}
}

func TestLabelsNameTheirPlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	parse := func(text string) float64 {
		return must(strconv.ParseFloat(strings.NewReplacer("−", "-", "×10", "").Replace(text), 64))(t)
	}
	for range 1000 {
		size := math.Pow(10, 40*random.Float64()-20)
		low, high := size*(2*random.Float64()-1), size*math.Pow(10, 3-12*random.Float64())
		axis := Axis{Scale: "linear", From: &low, To: new(low + high)}
		if low > 0 && random.IntN(2) == 0 {
			axis.Scale = "log"
		}
		s := must(newFitting("x", axis))(t).settle(0)
		r := s.ruler(func(number) float64 { return 0.1 })
		for _, tick := range labelled(r) {
			v := parse(tick.text)
			if tick.text == "10" && tick.exponent != "" {
				v = 1
			}
			if tick.exponent != "" {
				v *= math.Pow(10, parse(tick.exponent))
			}
			if r.offset != "" {
				v += parse(r.offset)
			}
			if !(math.Abs(s.share(v)-tick.share) < 1e-4) {
				t.Fatalf("on %+v, %v with the offset %q is wrong", *s, tick, r.offset)
			}
		}
	}
}

func TestTheLegendHidesNoData(t *testing.T) {
	rising, cloud := lineOf([]float64{0, 1}, []float64{0, 1}), dotsOf(nil, nil)
	for i := range 400 {
		cloud.X, cloud.Y = append(cloud.X, float64(i%20)), append(cloud.Y, float64(i/20))
	}
	rising.Label, cloud.Label = "rising", "everywhere"
	d := must(newDrawing(figureOf(rising)))(t)
	if middle := d.frame.at(0.5, 0.5); d.legendPlace.right > middle.x || d.legendPlace.bottom < middle.y {
		t.Errorf("beside a rising line, the legend is at %v in the frame %v", d.legendPlace, d.frame)
	}
	d = must(newDrawing(figureOf(cloud)))(t)
	if d.legendPlace.left < d.frame.right {
		t.Errorf("in a full frame %v, the legend is at %v", d.frame, d.legendPlace)
	}
}

func TestGapsPartALine(t *testing.T) {
	f := figureOf(lineOf(counting(9), []float64{1, 2, math.NaN(), 3, math.Inf(1), 4, 5, 0, 6}))
	f.Y.Scale = "log"
	m := must(newDrawing(f))(t).marks[0]
	if parts := slices.Collect(lines(m.path)); len(parts) != 2 || len(m.alone) != 2 {
		t.Errorf("the lines are %v, and the lone points %v", parts, m.alone)
	}
}

func TestManyPointsMakeASmallFileAndKeepTheirSpike(t *testing.T) {
	const count = 200_000
	y := noise(count, 1)
	y[count/3] = 50
	for _, series := range []Series{lineOf(counting(count), y), dotsOf(counting(count), y), lineOf(noise(count, 2), y)} {
		f := figureOf(series)
		if size := len(must(f.Render("svg"))(t)); size > 100_000 {
			t.Errorf("the SVG has %d bytes", size)
		}
		d := must(newDrawing(f))(t)
		r := newRaster(d.sheet)
		d.paintData(r)
		spike := r.pixelOf(d.frame.at(d.x.share(series.X[count/3]), d.y.share(49.8)))
		if got := r.picture.RGBAAt(spike.X, spike.Y); got.R > 100 {
			t.Errorf("the spike's pixel is %v", got)
		}
	}
}

func TestAHeatMapsCellsLieWhereTheAxesSay(t *testing.T) {
	heat := imageOf(2, 0, 1, math.NaN(), 0.5)
	heat.Colormap, heat.Y = "gray", []float64{1.5, -0.5}
	d := must(newDrawing(figureOf(heat)))(t)
	r := newRaster(d.sheet)
	r.fill(d.box, rgb(0x070707))
	d.paintData(r)
	for cell, want := range map[point]byte{{0, 1}: 0, {1, 1}: 255, {0, 0}: 7, {1, 0}: 128} {
		p := r.pixelOf(d.frame.at(d.x.share(cell.x), d.y.share(cell.y)))
		if got := r.picture.RGBAAt(p.X, p.Y).R; got != want {
			t.Errorf("the cell at %v is %d, not %d", cell, got, want)
		}
	}
	if d.y.share(0) < d.y.share(1) {
		t.Error("row 0 is not at the top")
	}
}
