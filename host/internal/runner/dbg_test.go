package runner_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDbg(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		n := 0
		for seed := uint64(0); seed < 600 && n < 12; seed++ {
			if err := simulate(t, seed, flaws{noVotes: true}, map[string]int{}, attach); err != nil {
				n++
				fmt.Println(strings.Split(err.Error(), "\n")[0])
			}
		}
	})
}
