package membership

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/link"
)

// TicketLife is how long a ticket works.
const TicketLife = 10 * time.Minute

const ticketPrefix = "godwit1"

// Letters and digits only, so that a double click selects the whole ticket.
var ticketText = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// The ways in which a ticket fails.
var (
	ErrNotTicket = errors.New("that is not a ticket")
	ErrGarbled   = errors.New("the ticket is cut short or mistyped")
	ErrSpent     = errors.New("the ticket has been used, or is more than ten minutes old")
)

// A Secret is the part of a ticket that lets its bearer in.
type Secret [16]byte

// A Ticket tells a newcomer where to go, and whom to expect there.
type Ticket struct {
	Secret    Secret
	Host      link.Member
	Addresses []string
}

func (t Ticket) String() string {
	data := slices.Concat(t.Secret[:], t.Host[:], []byte(strings.Join(t.Addresses, " ")))
	return ticketPrefix + ticketText.EncodeToString(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// ParseTicket reads what String gave, even if it was wrapped or quoted on the way.
func ParseTicket(text string) (t Ticket, err error) {
	text = string(charset.Decode([]byte(text)))
	text = strings.Trim(strings.Join(strings.Fields(strings.ToLower(text)), ""), "\"'`")
	text, ok := strings.CutPrefix(text, ticketPrefix)
	if !ok {
		return t, ErrNotTicket
	}
	data, err := ticketText.DecodeString(text)
	end, fixed := len(data)-crc32.Size, len(t.Secret)+len(t.Host)
	if err != nil || end <= fixed || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return t, ErrGarbled
	}
	return Ticket{Secret(data), link.Member(data[len(t.Secret):]), strings.Split(string(data[fixed:end]), " ")}, nil
}

// A stub is what the issuer keeps. Its file is named by the secret's hash, so
// reading the folder lets no one in.
type stub struct {
	Inviter link.Member `json:"inviter"`
	Issued  time.Time   `json:"issued"`
}

func (r Roster) ticketsFolder() string { return filepath.Join(r.folder, "tickets") }

func (r Roster) stubFile(secret Secret) string {
	hash := sha256.Sum256(secret[:])
	return filepath.Join(r.ticketsFolder(), hex.EncodeToString(hash[:]))
}

// Issue makes the secret of a ticket on behalf of a member.
func (r Roster) Issue(inviter link.Member, now time.Time) (secret Secret, err error) {
	_, _ = rand.Read(secret[:]) // It never fails.
	text, err := json.Marshal(stub{inviter, now})
	if err != nil {
		return secret, err
	}
	return secret, disk.WritePrivate(r.stubFile(secret), text)
}

// Valid reports whether Redeem would accept a secret now.
func (r Roster) Valid(secret Secret, now time.Time) bool { return r.live(r.stubFile(secret), now) }

// Redeem spends a ticket. Of several who try at once, only one can remove its file.
func (r Roster) Redeem(secret Secret, now time.Time) error {
	if !r.Valid(secret, now) || os.Remove(r.stubFile(secret)) != nil {
		return ErrSpent
	}
	return nil
}

// live removes a stub that it finds dead. A clock that is set back by more than
// a ticket's life kills it too.
func (r Roster) live(path string, now time.Time) bool {
	var s stub
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &s) != nil {
		return false
	}
	if now.Sub(s.Issued).Abs() > TicketLife || r.Revoked(s.Inviter) {
		_ = os.Remove(path) // It is refused all the same.
		return false
	}
	return true
}

func (r Roster) hasTickets() bool {
	files, _ := os.ReadDir(r.ticketsFolder()) // No folder, no tickets.
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		return r.live(filepath.Join(r.ticketsFolder(), file.Name()), time.Now())
	})
}
