package cluster

import (
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/private"
	"github.com/godwit-vm/godwit/host/internal/shelf"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/sweep/journal"
	"github.com/godwit-vm/godwit/wire"
	"github.com/godwit-vm/godwit/wire/link"
)

// Formats returns the version of each stored format, which is the newest that this
// release reads, and that of the protocol between hosts.
func Formats() map[string]int {
	return map[string]int{
		"gwc": wire.Version, "gws": wire.Version, "store": store.Version, "away": shelf.Version,
		"home": private.Version, "files": files.JournalVersion, "sweep": journal.Version, "protocol": link.Protocol,
	}
}
