package vm

// ReadMessage gives use the value in a message from one of the program's tasks.
// The value is good until use returns.
func (p *Program) ReadMessage(message []byte, opts Options, use func(Value)) (err error) {
	t := p.NewTask(opts)
	defer t.Close()
	defer t.recoverMemory(&err)
	value, err := t.call.ReadMessage(message)
	if err == nil {
		use(value)
	}
	return err
}
