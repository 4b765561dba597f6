package disk

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest returns a short stand-in for text, fit for a file's name.
func Digest(text string) string {
	hash := sha256.Sum256([]byte(text))
	return hex.EncodeToString(hash[:8])
}
