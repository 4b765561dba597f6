package worker

import (
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// This file tells placement whom a task has been writing to of late.

// leastSample is long enough for the ticks to show a task's time on a core.
const leastSample = time.Second

// A talkSample is a talker's counts at one moment, and what it did between the sample before and that.
type talkSample struct {
	at, worked time.Duration
	steps      uint64
	letters    map[string]uint64 // By reader.
	partners   []sched.Partner
	idle       float64
}

// sampleTalk gives no partners until it has been called twice.
func (t *task) sampleTalk(now time.Duration) *talkSample {
	last := t.talk
	if last != nil && now-last.at < leastSample {
		return last
	}
	t.talk = &talkSample{at: now, worked: t.worked, steps: t.progress.Steps, letters: map[string]uint64{}}
	for reader, c := range t.channels {
		t.talk.letters[reader] = c.count
	}
	if last == nil {
		return t.talk
	}
	onCore := max(t.worked-last.worked, sched.WorkOfSteps(t.progress.Steps-last.steps), sched.LeastWork).Seconds()
	t.talk.idle = max((now-last.at).Seconds()/onCore-1, 0)
	for _, reader := range t.channels.readers() {
		c := t.channels[reader]
		if c.address.Host == "" || c.count <= last.letters[reader] {
			continue
		}
		i := slices.IndexFunc(t.talk.partners, func(p sched.Partner) bool { return p.Host == c.address.Host })
		if i < 0 {
			i, t.talk.partners = len(t.talk.partners), append(t.talk.partners, sched.Partner{Host: c.address.Host})
		}
		t.talk.partners[i].Letters += float64(c.count-last.letters[reader]) / onCore
	}
	return t.talk
}
