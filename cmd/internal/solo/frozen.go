package solo

import (
	"cmp"
	"maps"
	"slices"
)

// A Frozen is a job at one moment. Two share the copies of the tasks that did not run between them.
type Frozen struct {
	At    Moment
	state state
}

// Freeze copies a job that [Resume] has made, and that is not Over.
func (j *Job) Freeze() *Frozen {
	for _, t := range j.tasks {
		if t.frozen == nil {
			t.frozen = t.VM.Freeze()
		}
	}
	return &Frozen{j.Now(), j.clone()}
}

// clone leaves the tasks without a vm.
func (s *state) clone() state {
	c := *s
	c.ready, c.timers, c.calling, c.unheeded = slices.Clone(s.ready), slices.Clone(s.timers), slices.Clone(s.calling), slices.Clone(s.unheeded)
	c.waiters, c.tasks = maps.Clone(s.waiters), make(map[string]*Task, len(s.tasks))
	for id, t := range s.tasks {
		copied := *t
		copied.VM, copied.world, copied.inbox = nil, nil, maps.Clone(t.inbox)
		for tag, letters := range copied.inbox {
			copied.inbox[tag] = slices.Clip(letters)
		}
		c.tasks[id] = &copied
	}
	return c
}

// Has reports whether a task had been spawned by then, and had not ended.
func (f *Frozen) Has(task string) bool { return f.state.tasks[task] != nil }

// Size returns about the bytes that the copy takes beyond an earlier one, which may be nil.
func (f *Frozen) Size(earlier *Frozen) (bytes int) {
	const taskBytes = 200
	for id, t := range f.state.tasks {
		bytes += taskBytes
		if earlier == nil || earlier.state.tasks[id] == nil || earlier.state.tasks[id].frozen != t.frozen {
			bytes += t.frozen.Size()
		}
	}
	return bytes
}

// Thaw takes the job to the moment of one of its copies. If the system has no memory for that, the job is Over.
func (j *Job) Thaw(f *Frozen) (err error) {
	old := j.tasks
	j.state = f.state.clone()
	for id, t := range j.tasks {
		was := cmp.Or(old[id], &Task{})
		delete(old, id)
		if was.frozen == t.frozen {
			t.VM, t.world = was.VM, was.world
			t.world.serve(t)
			continue
		}
		var problem error
		t.VM, problem = t.frozen.Thaw(j.settle(t), was.VM)
		if problem != nil {
			t.frozen, err = nil, problem
			j.finish(err)
		}
	}
	for _, t := range old {
		t.VM.Close()
	}
	return err
}
