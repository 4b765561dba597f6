package simd

import (
	"golang.org/x/sys/cpu"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

func tunedSets() (sets []*Set) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F {
		sets = append(sets, &Set{
			Name: "AVX-512", TileRows: 8, TileColumns: 24,
			add: addAVX512, sub: subAVX512, mul: mulAVX512, div: divAVX512, sqrt: sqrtAVX512,
			exp: expAVX512, addScaled: addScaledAVX512, sum: sumAVX512, tile: tileAVX512,
		})
	}
	return append(sets, &Set{
		Name: "AVX2", TileRows: 4, TileColumns: 12,
		add: addAVX2, sub: subAVX2, mul: mulAVX2, div: divAVX2, sqrt: sqrtAVX2,
		exp: expAVX2, addScaled: addScaledAVX2, sum: sumAVX2, tile: tileAVX2,
	})
}

func addAVX512(out, a, b *float64, n int)
func subAVX512(out, a, b *float64, n int)
func mulAVX512(out, a, b *float64, n int)
func divAVX512(out, a, b *float64, n int)
func sqrtAVX512(out, a *float64, n int)
func expAVX512(out, a *float64, n int, recipe *fmath.ExpRecipe) (done int)
func addScaledAVX512(y, x *float64, n int, scale float64)
func sumAVX512(a *float64, n int) float64
func tileAVX512(depth int, a, b, c *float64, rowBytes int)

func addAVX2(out, a, b *float64, n int)
func subAVX2(out, a, b *float64, n int)
func mulAVX2(out, a, b *float64, n int)
func divAVX2(out, a, b *float64, n int)
func sqrtAVX2(out, a *float64, n int)
func expAVX2(out, a *float64, n int, recipe *fmath.ExpRecipe) (done int)
func addScaledAVX2(y, x *float64, n int, scale float64)
func sumAVX2(a *float64, n int) float64
func tileAVX2(depth int, a, b, c *float64, rowBytes int)
