// Package plot lets programs draw figures. It brings a font and two back ends, so it is linked only
// into a program that asks for it:
//
//	import _ "github.com/godwit-vm/godwit/stdlib/plot"
//
// Every Runtime, job and host of that process then has it. Any other refuses a program that draws.
package plot

import (
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/internal/chart"
	"github.com/godwit-vm/godwit/vm"
)

func init() {
	stdlib.Register(vm.Func{Name: stdlib.DrawName, Signature: "fn(_, str) -> bytes", Pure: true, Call: draw})
}

// The rates of work, in the units of [vm.Call.Spend], and the memory that drawing takes outside the task.
const (
	unitsPerNumber = 32
	unitsPerPixel  = 32
	bytesPerNumber = 24
	bytesPerPixel  = 16
)

// draw copies the figure out of the task, which can then be stopped or saved while the drawing goes on.
func draw(c *vm.Call) {
	figure, format := record{c, c.Arg(0)}.figure(), c.Str(1)
	pixels, err := figure.Pixels()
	var file []byte
	if err == nil {
		c.Afford(int64(pixels), bytesPerPixel)
		c.Spend(int64(pixels) * unitsPerPixel)
		file, err = render(c, figure, format)
	}
	if err != nil {
		c.Throw("value", "cannot draw the figure: %v", err)
		return
	}
	c.ReturnBytes(file)
}

func render(c *vm.Call, figure *chart.Figure, format string) ([]byte, error) {
	var file []byte
	var err error
	c.Background(func() { file, err = figure.Render(format) })
	return file, err
}

// A record is one of plot.gw's. Its fields are found by name, so that a later release can add some, and still run a saved program.
type record struct {
	call  *vm.Call
	value vm.Value
}

func (r record) field(name string) vm.Value {
	return r.value.Field(slices.Index(r.call.Types().At(r.value.Type()).Fields, name))
}

func (r record) figure() *chart.Figure {
	size := r.field("figsize")
	f := &chart.Figure{
		Title: r.field("title").Str(), X: r.axis("xlabel", "xscale", "xlim"), Y: r.axis("ylabel", "yscale", "ylim"),
		Width: size.Field(0).Float(), Height: size.Field(1).Float(), DPI: int(min(max(r.field("dpi").Int(), math.MinInt32), math.MaxInt32)),
		Grid: r.field("grid").Bool(), Legend: r.field("legend").Str(),
	}
	for i := range r.field("_series").Len() {
		f.Series = append(f.Series, record{r.call, r.field("_series").Index(i)}.series())
	}
	return f
}

func (r record) axis(label, scale, limits string) chart.Axis {
	return chart.Axis{Label: r.field(label).Str(), Scale: r.field(scale).Str(), From: optional(r.field(limits).Field(0)), To: optional(r.field(limits).Field(1))}
}

func optional(v vm.Value) *float64 {
	if v.IsNil() {
		return nil
	}
	return new(v.Float())
}

func (r record) series() chart.Series {
	shape := r.field("cells").Array().Shape
	return chart.Series{
		Kind: r.field("kind").Str(), Label: r.field("label").Str(),
		Color: r.field("color").Str(), Marker: r.field("marker").Str(), LineStyle: r.field("linestyle").Str(),
		LineWidth: r.field("linewidth").Float(), MarkerSize: r.field("markersize").Float(), Alpha: optional(r.field("alpha")),
		X: r.floats("x"), Y: r.floats("y"), XEnds: r.floats("x_ends"), YEnds: r.floats("y_ends"),
		Cells: r.floats("cells"), Columns: shape[len(shape)-1], Colormap: r.field("cmap").Str(), Colors: r.axis("label", "norm", "clim"),
	}
}

func (r record) floats(name string) []float64 {
	const piece = 1 << 16
	a := r.field(name).Array()
	a.Layout = a.Merged()
	r.call.Afford(int64(a.Size()), bytesPerNumber)
	all := make([]float64, a.Size())
	for first := 0; first < len(all); first += piece {
		part := all[first:min(first+piece, len(all))]
		r.call.Spend(int64(len(part)) * unitsPerNumber)
		a.Read(strided.BytesOf(part), first)
	}
	return all
}
