package traffic

import "github.com/godwit-vm/godwit/wire"

// This file brings up to date what a host of an earlier release has kept on disk.

// MigrateHandover takes what [Handover.Encode] gave in an earlier format.
func MigrateHandover(data []byte, format int) ([]byte, error) {
	e, err := decodeHandover(wire.NewReader(data).InFormat(format))
	if err != nil {
		return nil, err
	}
	return e.Encode(), nil
}

// MigrateUnheard takes what [Line.Unheard] gave in an earlier format.
func MigrateUnheard(data []byte, format int) ([]byte, error) {
	var acked uint64
	var frames [][]byte
	old := wire.NewReader(data)
	old.Uint(&acked)
	wire.List(old, &frames, (*wire.Coder).Bytes)
	if old.Failed() {
		return nil, ErrMalformed
	}
	for i, frame := range frames {
		from, to := wire.NewReader(frame).InFormat(format), wire.NewWriter(nil)
		for len(from.Data()) > 0 {
			var m Message
			m.code(from)
			m.code(to)
		}
		if from.Failed() {
			return nil, ErrMalformed
		}
		frames[i] = to.Data()
	}
	c := wire.NewWriter(nil)
	c.Uint(&acked)
	wire.List(c, &frames, (*wire.Coder).Bytes)
	return c.Data(), nil
}
