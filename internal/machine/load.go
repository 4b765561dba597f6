package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/mem"
)

var started = time.Now()

// Uptime returns how long this process has run.
func Uptime() time.Duration { return time.Since(started) }

// Available returns the machine's memory, and what could be used of it without
// paging. Both are 0 if the system does not say.
func Available() (total, available uint64) {
	stat, err := mem.VirtualMemory()
	if err != nil {
		return 0, 0
	}
	return stat.Total, stat.Available
}

// ticksPerSecond is the unit of the times in /proc, on every Linux.
const ticksPerSecond = 100

// Others measures the load that is not this process's, nor that of its commands.
// gopsutil's cpu package would do, but it reads /proc at the start of every run.
type Others struct {
	ticks float64
	at    time.Time
}

// Cores returns how many they have used since the last call. The first gives 0.
// Where there is no /proc it goes by the load average, less the busy cores of this process.
func (o *Others) Cores(busy int) float64 {
	// HOST_PROC is how a process in a container is shown the machine, as for gopsutil.
	text, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("HOST_PROC"), "/proc"), "stat"))
	line, _, _ := strings.Cut(string(text), "\n")
	fields := strings.Fields(line)
	if len(fields) < 4 || fields[0] != "cpu" {
		return max(Load()-float64(busy), 0)
	}
	before := *o
	// These are the user, nice and system times.
	if o.ticks, o.at = sum(fields[1:4])-familyTicks("self"), time.Now(); before.at.IsZero() {
		return 0
	}
	return max(o.ticks-before.ticks, 0) / ticksPerSecond / o.at.Sub(before.at).Seconds()
}

// familyTicks returns the time of a process and all that descend from it.
func familyTicks(pid string) (ticks float64) {
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat")) // One that has ended is in its parent's times.
	// The name in brackets may hold anything. Twelve fields on come its own two times and its ended children's.
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) >= 15 {
		ticks = sum(fields[11:15])
	}
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children")) // The pattern is sound.
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			ticks += familyTicks(child)
		}
	}
	return ticks
}

func sum(numbers []string) (total float64) {
	for _, number := range numbers {
		n, _ := strconv.ParseUint(number, 10, 64) // What is not a number counts for nothing.
		total += float64(n)
	}
	return total
}
