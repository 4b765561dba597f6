package membership

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file keeps who belongs to a cluster: this member's key, the other
// members, and the tickets that let new ones in.
//
// Members are only ever added, and revoked for good. So two rosters merge in
// any order to the same result, and each fact can be a file that needs no lock.

const (
	admitted = ".member"
	revoked  = ".revoked"
)

// A Member is what is known of one member.
type Member struct {
	Key     link.Member `json:"key"`
	Name    string      `json:"name"`
	Revoked bool        `json:"revoked"`
}

// A Roster is one member's files.
type Roster struct {
	folder string
}

// OpenRoster returns the roster in a GODWIT_HOME, which need not exist.
func OpenRoster(folder string) Roster { return Roster{folder} }

// MembersFolder returns the folder that lists the members.
func (r Roster) MembersFolder() string { return filepath.Join(r.folder, "members") }

func (r Roster) keyFile() string     { return filepath.Join(r.folder, "keys", "member.key") }
func (r Roster) voucherFile() string { return filepath.Join(r.folder, "keys", "voucher") }

func (r Roster) file(key link.Member, fact string) string {
	return filepath.Join(r.MembersFolder(), key.String()+fact)
}

// Identity returns this member's key, which it makes on first use.
func (r Roster) Identity() (*link.Identity, error) {
	identity, err := link.LoadIdentity(r.keyFile())
	if err == nil {
		identity.Voucher, _ = os.ReadFile(r.voucherFile()) // A founder has none.
	}
	return identity, err
}

// Adopt makes identity, with its voucher, this member's.
func (r Roster) Adopt(identity *link.Identity) error {
	return errors.Join(identity.Save(r.keyFile()), disk.WritePrivate(r.voucherFile(), identity.Voucher))
}

// Revoked reports whether a member has been cut off. If the disk cannot say, it has.
func (r Roster) Revoked(key link.Member) bool {
	_, err := os.Lstat(r.file(key, revoked))
	return !errors.Is(err, fs.ErrNotExist)
}

// Has reports whether a member was ever let in.
func (r Roster) Has(key link.Member) bool {
	_, err := os.Lstat(r.file(key, admitted))
	return err == nil
}

// Policy returns the rule of admission for the member whose key is own. It reads
// the files each time, so what one process learns holds for all at once.
func (r Roster) Policy(own link.Member) link.Policy {
	trusts := func(other link.Member, voucher link.Voucher) bool {
		if other == own {
			return true
		}
		if r.Revoked(other) {
			return false
		}
		if r.Has(other) {
			return true
		}
		// A revoked key can still sign, so no chain may pass through one.
		for sponsor := range voucher.Sponsors(other) {
			if r.Revoked(sponsor) {
				return false
			}
			if sponsor == own || r.Has(sponsor) {
				return true
			}
		}
		return false
	}
	return link.Policy{Trusts: trusts, ExpectsNewcomers: r.hasTickets}
}

// Records lists the members by name.
func (r Roster) Records() ([]Member, error) {
	files, err := os.ReadDir(r.MembersFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Member
	for _, file := range files {
		var record Member
		key, ok := strings.CutSuffix(file.Name(), admitted)
		if !ok || record.Key.UnmarshalText([]byte(key)) != nil {
			continue
		}
		name, _ := os.ReadFile(r.file(record.Key, admitted)) // The name is only a convenience.
		record.Name, record.Revoked = string(name), r.Revoked(record.Key)
		records = append(records, record)
	}
	slices.SortStableFunc(records, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return records, nil
}

// Merge adds what a trusted member says, and reports whether any of it was new.
func (r Roster) Merge(records ...Member) (news bool, err error) {
	for _, record := range records {
		// In this order, a revoked member is not trusted even for a moment.
		if record.Revoked && !r.Revoked(record.Key) {
			news, err = true, errors.Join(err, disk.WritePrivate(r.file(record.Key, revoked), nil))
		}
		if !r.Has(record.Key) {
			news, err = true, errors.Join(err, disk.WritePrivate(r.file(record.Key, admitted), []byte(record.Name)))
		}
	}
	return news, err
}
