package fourier

import "github.com/godwit-vm/godwit/internal/vm/strided"

// A batch is some neighbouring lanes of an array. A copy of it is interleaved: it has element k of lane j at k*width + j.
type batch struct {
	*strided.Array
	at            int
	width, length int
	across, along int // the strides from lane to lane, and within one
}

// batchOf returns the batch that starts at a lane, counted among all of the array's.
func batchOf(a *strided.Array, lane, width int) batch {
	last := len(a.Shape) - 1
	at, _ := a.Run(lane * a.Shape[last])
	return batch{a, at, width, a.Shape[last], a.Strides[last-1], a.Strides[last]}
}

// liesInterleaved reports whether going across the lanes is the shorter way through memory.
func (b batch) liesInterleaved() bool {
	return b.width > 1 && max(b.across, -b.across) < max(b.along, -b.along)
}

// read fills data, and spoils spare.
func (b batch) read(data, spare []complex128) {
	if b.liesInterleaved() {
		for k := range b.length {
			b.ReadRun(strided.BytesOf(data[k*b.width:][:b.width]), b.at+k*b.along, b.across)
		}
		return
	}
	for j := range b.width {
		b.ReadRun(strided.BytesOf(spare[j*b.length:][:b.length]), b.at+j*b.across, b.along)
	}
	transpose(data, spare, b.width, b.length)
}

// write undoes read.
func (b batch) write(data, spare []complex128) {
	if b.liesInterleaved() {
		for k := range b.length {
			b.WriteRun(strided.BytesOf(data[k*b.width:][:b.width]), b.at+k*b.along, b.across)
		}
		return
	}
	transpose(spare, data, b.length, b.width)
	for j := range b.width {
		b.WriteRun(strided.BytesOf(spare[j*b.length:][:b.length]), b.at+j*b.across, b.along)
	}
}

// transpose takes the shape of from. It goes in bands of rows that fill a line of the cache in to.
func transpose(to, from []complex128, rows, columns int) {
	const band = 4
	if rows == 1 || columns == 1 {
		copy(to, from)
		return
	}
	i := 0
	for ; i+band <= rows; i += band {
		r0, r1, r2, r3 := from[i*columns:][:columns], from[(i+1)*columns:][:columns], from[(i+2)*columns:][:columns], from[(i+3)*columns:][:columns]
		for j := range r0 {
			line := to[j*rows+i:][:band]
			line[0], line[1], line[2], line[3] = r0[j], r1[j], r2[j], r3[j]
		}
	}
	for ; i < rows; i++ {
		for j, z := range from[i*columns:][:columns] {
			to[j*rows+i] = z
		}
	}
}
