package vm

type tier struct{}

// HasNative reports whether this machine runs native code.
func HasNative() bool { return false }

func (*tier) serves(Engine) bool { return false }

func (t *Task) runNative() uint64 { return slice }
