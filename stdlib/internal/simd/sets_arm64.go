package simd

import "golang.org/x/sys/cpu"

func tunedSets() []*Set {
	if !cpu.ARM64.HasASIMD {
		return nil
	}
	return []*Set{{
		Name: "NEON", TileRows: 4, TileColumns: 8,
		add: addNEON, sub: subNEON, mul: mulNEON, div: divNEON, sqrt: sqrtNEON,
		addScaled: addScaledNEON, sum: sumNEON, tile: tileNEON,
	}}
}

func addNEON(out, a, b *float64, n int)
func subNEON(out, a, b *float64, n int)
func mulNEON(out, a, b *float64, n int)
func divNEON(out, a, b *float64, n int)
func sqrtNEON(out, a *float64, n int)
func addScaledNEON(y, x *float64, n int, scale float64)
func sumNEON(a *float64, n int) float64
func tileNEON(depth int, a, b, c *float64, rowBytes int)
