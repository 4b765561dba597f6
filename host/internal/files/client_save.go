package files

import "github.com/godwit-vm/godwit/stdlib"

// This file has a task wait for a save of its job, before a change or a command destroys what repeated work would need.

// saving is a task's need to have its job saved before it goes on.
type saving struct {
	// awaited says that a call has been put off for it, and saved that the save has been made.
	awaited, saved bool
	// due puts off the next change or command.
	due bool
}

func (c *Client) awaitSave() error {
	c.saving.awaited = true
	return stdlib.ErrLater
}

// AwaitsSave reports whether a call has been put off until the job is saved.
func (c *Client) AwaitsSave() bool { return c.saving.awaited }

// SaveBeforeChanges says whether the job has done something, since its last save, which repeated work might do at another moment.
func (c *Client) SaveBeforeChanges(due bool) { c.saving.due = due }

// Saved says that the job has been saved. The size of the task's heap stands for what that cost.
func (c *Client) Saved(heapBytes uint64) {
	c.reader.limit = max(c.reader.limit, cheaperToLog(heapBytes))
	c.saving = saving{saved: c.saving.awaited}
}

// cheaperToLog returns how much of a file costs less to log than a save of some size. It
// counts only once the job has had to wait for a save, so one that destroys no input copies none.
func cheaperToLog(saveBytes uint64) int64 {
	const least, most = 1 << 20, 64 << 20
	return int64(min(max(saveBytes, least), most))
}

// BeginCommand is for a task that is about to run one. It may have to wait for a save: see [Client.AwaitsSave].
func (c *Client) BeginCommand() {
	c.saving.awaited = c.saving.due
	c.tellServers(verbCommand)
	c.saving.saved = false
}

// EndCommand is for a task whose command has ended.
func (c *Client) EndCommand() { c.tellServers(verbCommandEnd) }

// tellServers spares a task the wait for a home whose files it has not used from here.
func (c *Client) tellServers(v verb) {
	for _, to := range c.channels() {
		if c.saving.awaited || to.server == nil && !to.used {
			continue
		}
		// A command needs no journal. The next change to a file reports one that fails.
		_ = to.commit()
		_, _ = c.send(to, op{verb: v}, false)
	}
}
