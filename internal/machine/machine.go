// Package machine measures the computer that this process runs on, and ends the processes that it starts there.
package machine

import (
	"math/bits"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
)

// Memory returns how many bytes this process can hope to use: the least of
// the machine's memory, the limits of its cgroup and those above that, and the address space.
var Memory = sync.OnceValue(func() int {
	total := uint64(8 << 30) // A guess, for systems that do not say.
	if stat, err := mem.VirtualMemory(); err == nil && stat.Total > 0 {
		total = stat.Total
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	total = min(total, addressSpace()/2) // Go itself reserves much of it.
	if bits.UintSize == 32 {
		total = min(total, 3<<29)
	}
	return int(total)
})

// FreeMemory returns the bytes that are available now, or 0 if unknown.
func FreeMemory() uint64 {
	stat, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return min(stat.Available, uint64(Memory()))
}

// Load returns the load average over the last minute, or 0 if unknown.
func Load() float64 {
	stat, err := load.Avg()
	if err != nil {
		return 0
	}
	return stat.Load1
}
