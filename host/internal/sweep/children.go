package sweep

import (
	"strings"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file finds the cores that a point's tasks use, so that all of them are charged.

// waitsForCommand begins what a task says that it waits for while its command runs.
const waitsForCommand = "os.run "

// busyTasks counts, by host, the tasks that have or want a core, or run a command.
func busyTasks(tasks []traffic.TaskStatus) map[string]int {
	counts := map[string]int{}
	for _, task := range tasks {
		if task.Host != "" && task.Host != rpc.Home && (task.State != "waiting" || strings.HasPrefix(task.WaitingFor, waitsForCommand)) {
			counts[task.Host]++
		}
	}
	return counts
}

func (s *Sweep) chargeTasks(point int64, counts map[string]int) {
	var uses []schedule.Use
	for host, tasks := range counts {
		uses = append(uses, schedule.Use{Offer: s.hosts.offer(host), Tasks: tasks})
	}
	s.scheduler.Uses(point, uses)
}
