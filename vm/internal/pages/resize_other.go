//go:build !linux

package pages

// Resize changes a mapping's size to n, keeping at least its first keep bytes.
// It may move. On an error, mem is as it was.
func Resize(mem []byte, n, keep int) ([]byte, error) {
	resized, err := Map(n)
	if err != nil {
		return nil, err
	}
	copy(resized, mem[:keep])
	Unmap(mem)
	return resized, nil
}

// AdviseHuge does nothing on this system.
func AdviseHuge([]byte) {}
