package chart

import (
	"fmt"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

func rgb(code uint32) color.NRGBA {
	return color.NRGBA{byte(code >> 16), byte(code >> 8), byte(code), 255}
}

var (
	inkColor    = rgb(0x202020)
	gridColor   = rgb(0xe6e6e6)
	borderColor = rgb(0xbbbbbb)
	paperColor  = rgb(0xffffff)
)

// cycle is Tableau's ten colours, which are Matplotlib's default.
var (
	cycle      = []uint32{0x1f77b4, 0xff7f0e, 0x2ca02c, 0xd62728, 0x9467bd, 0x8c564b, 0xe377c2, 0x7f7f7f, 0xbcbd22, 0x17becf}
	cycleNames = []string{"blue", "orange", "green", "red", "purple", "brown", "pink", "gray", "olive", "cyan"}
)

// cycleColor gives the first ten series those colours, and the next ten paler ones.
func cycleColor(series int) color.NRGBA {
	c := rgb(cycle[series%len(cycle)])
	if series/len(cycle)%2 == 1 {
		c.R, c.G, c.B = 128+c.R/2, 128+c.G/2, 128+c.B/2
	}
	return c
}

func parseColor(name string) (color.NRGBA, error) {
	letters := map[string]string{"b": "blue", "g": "green", "r": "red", "c": "cyan", "grey": "gray"}
	for i, own := range cycleNames {
		if name == own || name == "tab:"+own || name == "C"+strconv.Itoa(i) || letters[name] == own {
			return rgb(cycle[i]), nil
		}
	}
	code, err := strconv.ParseUint(strings.TrimPrefix(name, "#"), 16, 24)
	switch {
	case name == "black" || name == "k":
		return rgb(0), nil
	case name == "white" || name == "w":
		return paperColor, nil
	case err == nil && len(name) == 7 && name[0] == '#':
		return rgb(uint32(code)), nil
	}
	return color.NRGBA{}, fmt.Errorf(`there is no color %q; write one like "#1f77b4", or black, white, %s`, name, strings.Join(cycleNames, ", "))
}

// A colormap has colours at equal distances, between which it is linear.
type colormap []uint32

func parseColormap(name string) (colormap, error) {
	known := map[string]colormap{
		"viridis":  {0x440154, 0x482878, 0x3e4989, 0x31688e, 0x26828e, 0x1f9e89, 0x35b779, 0x6ece58, 0xb5de2b, 0xfde725},
		"magma":    {0x000004, 0x180f3d, 0x440f76, 0x721f81, 0x9e2f7f, 0xcd4071, 0xf1605d, 0xfd9668, 0xfeca8d, 0xfcfdbf},
		"coolwarm": {0x3b4cc0, 0x6282ea, 0x8db0fe, 0xb8d0f9, 0xdddddd, 0xf5c4ad, 0xf49a7b, 0xde604d, 0xb40426},
		"gray":     {0x000000, 0xffffff},
	}
	plain, isReversed := strings.CutSuffix(name, "_r")
	colors := known[plain]
	if colors == nil {
		return nil, fmt.Errorf("there is no cmap %q; there are %s, and each with _r for its reverse", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	if isReversed {
		slices.Reverse(colors)
	}
	return colors, nil
}

// at takes a share from 0 to 1.
func (m colormap) at(share float64) color.RGBA {
	place := times(share, float64(len(m)-1))
	i := min(int(place), len(m)-2)
	from, to := rgb(m[i]), rgb(m[i+1])
	mix := func(a, b byte) byte { return byte(math.Round(between(float64(a), float64(b), place-float64(i)))) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}
}
