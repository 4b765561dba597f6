package membership

import (
	"os"

	"github.com/godwit-vm/godwit/internal/link"
)

// Forget drops a member's host, if it is in the book.
func (b Book) Forget(member link.Member, name string) {
	_ = os.Remove(b.file(Card{Member: member, Name: name}))
}
