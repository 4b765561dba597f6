package host_test

import (
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host"
)

func TestArraysCrossToGoAndBack(t *testing.T) {
	reverse := func(a host.Array[float64]) host.Array[float64] {
		slices.Reverse(a.Data)
		return a
	}
	funcs := host.Funcs{
		"reverse": reverse,
		"twice":   func(z complex128) complex128 { return 2 * z },
		"length":  func(xs []float64) int { return len(xs) },
		"ragged":  func() host.Array[bool] { return host.Array[bool]{Shape: []int{2, 2}, Data: make([]bool, 3)} },
	}
	_, job := embedded(t, funcs, `fn turned(a: array[float]) -> array[float] { return reverse(a.T) }
fn waves(a: array[complex]) -> array[complex] { return a * twice(1j) }
fn count(a: array[float]) -> int { return length(a) }
fn bad() -> array[bool] { return ragged() }`, host.Options{})
	ctx, matrix := t.Context(), [][]float64{{1, 2, 3}, {4, 5, 6}}
	expect(host.Call[[][]float64](ctx, job, "turned", matrix))(t, [][]float64{{6, 3}, {5, 2}, {4, 1}})
	expect(host.Call[host.Array[float64]](ctx, job, "turned", matrix))(t, host.Array[float64]{Shape: []int{3, 2}, Data: []float64{6, 3, 5, 2, 4, 1}})
	expect(host.Call[any](ctx, job, "waves", []complex128{1, 1i}))(t, any([]any{2i, complex(-2, 0)}))
	expect(host.Call[int](ctx, job, "count", host.Array[float64]{Shape: []int{2}, Data: []float64{1, 2}}))(t, 2)
	refused(host.Call[any](ctx, job, "turned", [][]float64{{1}, {2, 3}}))(t, "equally long")
	refused(host.Call[any](ctx, job, "turned", []string{"a"}))(t, "must be float64")
	refused(host.Call[[]float64](ctx, job, "turned", matrix))(t, "does not fit")
	refused(host.Call[any](ctx, job, "bad"))(t, "3 elements do not make an array of the shape [2, 2]")
}

// An embedder may have bound these names before the library had them.
func TestABoundNameHidesTheLibrarys(t *testing.T) {
	funcs := host.Funcs{
		"list":        func() string { return "mine" },
		"group":       func() string { return "ours" },
		"array.zeros": func() int { return 7 },
		"math.twice":  func(n int) int { return 2 * n },
	}
	_, job := embedded(t, funcs, `fn all() -> str { return f"{list()} {group()} {array.zeros()} {math.twice(2)} {array.ones([1, 2]).swapaxes(0, 1)}" }`, host.Options{})
	expect(host.Call[string](t.Context(), job, "all"))(t, "mine ours 7 4 array([[1.0], [1.0]])")
}
