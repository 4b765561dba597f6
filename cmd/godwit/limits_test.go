//go:build unix

package main

import (
	"encoding/json"
	"testing"
)

func TestTheMemoryLimitHoldsAcrossHosts(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	r.startHost(native, "south")
	// Each task holds 16 MB, and makes much more garbage.
	program := r.write("job.gw", `
param rounds = 1
fn hold(rounds: int) -> int {
    let kept = [1] * 2_000_000
    for _ in 0..rounds {
        let garbage = [str(i) for i in 0..20_000]
        sleep(0.02)
    }
    return len(kept)
}
let a = spawn hold(rounds) with (on="north")
let b = spawn hold(rounds) with (on="south")
print(hold(rounds) + await a + await b)`)
	r.start("run", program, "rounds=40", "--memory", "64MB").exits(0).says("6000000")
	r.start("run", program, "rounds=100000", "--memory", "40MB").exits(exitFailed).says("together in 3 places")
}

func TestADryRunEstimatesALiveMove(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	job := r.start("run", "--name", "job", r.write("job.gw", `
let large = [random.int(0, 1 << 60) for _ in 0..2_000_000]
let line = 0
while true { large[line % 1000] += 1; print(line); line += 1; sleep(0.001) }`))
	job.printsMore()
	migrate := func(args ...string) (move moveReport) { // A slow move comes with a notice.
		r.check(json.Unmarshal([]byte(r.start(append([]string{"migrate", "--json", "job"}, args...)...).exits(0).printed()), &move))
		return move
	}
	for _, host := range []string{"north", "home"} {
		guess := migrate(host, "--dry-run")
		job.printsMore()
		r.expectOn("job", guess.From)
		move := migrate(host)
		if guess.Bytes < move.Bytes/2 || guess.Bytes > move.Bytes*2 || guess.PausedBytes == 0 || guess.PausedBytes > guess.Bytes/20 {
			t.Errorf("the dry run gave %+v, and the move %+v", guess, move)
		}
		t.Logf("the dry run gave %+v, and the move %+v", guess, move)
	}
}
