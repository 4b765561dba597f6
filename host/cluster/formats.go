package cluster

import (
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/wire"
)

// noteFormat is that of the small files which a run leaves beside its checkpoint for the next.
var noteFormat = disk.Format{Name: "note", Version: 1}

// Formats returns the version of each stored format, which is the newest that this
// release reads, and that of the protocol between hosts.
func Formats() map[string]int {
	return map[string]int{
		"gwc": wire.Version, "gws": wire.Version, "store": store.Version, "away": store.SpoolVersion,
		"home": membership.HomeVersion, "files": files.JournalVersion, "sweep": sweep.JournalVersion, "notes": noteFormat.Version, "protocol": link.Protocol,
	}
}
