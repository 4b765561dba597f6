package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	renewEvery = 2 * time.Second
	// lease is how long an owner that is out of sight may be silent.
	lease = 30 * time.Second
)

// An Owner names a process, so that others can tell without a lock whether it lives.
type Owner struct {
	Machine string `json:"machine"`
	// Namespace tells containers apart, each of which counts its own pids.
	Namespace string `json:"namespace,omitempty"`
	PID       int    `json:"pid"`
	// Start tells it from a later process with the same pid. Only Linux gives it.
	Start string `json:"start,omitempty"`
}

// Self returns this process.
var Self = sync.OnceValue(func() Owner {
	// What the system does not say stays empty.
	machine, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	start, _ := startOf(os.Getpid())
	return Owner{machine, namespace, os.Getpid(), start}
})

func (o Owner) inSight() bool {
	return o.PID > 0 && o.Machine == Self().Machine && o.Namespace == Self().Namespace
}

// Gone reports whether the process has ended, given how long ago it renewed its file.
// That counts only if it is out of sight, so a process that is suspended here keeps its claim.
func (o Owner) Gone(silence time.Duration) bool {
	if !o.inSight() {
		return silence > lease
	}
	if start, ended := startOf(o.PID); start != "" {
		return ended || o.Start != "" && start != o.Start
	}
	process, err := os.FindProcess(o.PID)
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // It only frees a handle.
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// startOf returns the boot and the tick in which a process began, or "" if /proc
// does not say. A process that has ended is listed until its parent collects it.
func startOf(pid int) (start string, ended bool) {
	const stateField, startField = 0, 19 // They are counted from after the name, which may hold anything.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || len(fields) <= startField {
		return "", false
	}
	return strings.TrimSpace(string(boot)) + "/" + fields[startField], fields[stateField] == "Z"
}

// Renew keeps the date of a file fresh until stop is called. The file holds a JSON object.
func Renew(path string) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(renewEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				touch(path)
			}
		}
	}()
	return stop
}

// touch writes the first byte again, so that the date is the disk's and not this machine's.
// After a failure there are many more tries before the lease ends.
func touch(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	_, _ = file.WriteString("{")
	_ = file.Close()
}
