package runner

// Result returns what the main task returned, as a message, once Run has. It is empty after exit().
func (j *Job) Result() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.keeper.Result()
}
