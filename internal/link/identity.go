package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/godwit-vm/godwit/internal/disk"
)

// A Member is the public key by which one side of a connection is known.
type Member [ed25519.PublicKeySize]byte

// String returns the key in hex.
func (m Member) String() string { return hex.EncodeToString(m[:]) }

// MarshalText implements encoding.TextMarshaler.
func (m Member) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Member) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(m)) {
		return fmt.Errorf("%.80q is not a member's key", text)
	}
	_, err := hex.Decode(m[:], text)
	return err
}

// An Identity is a member's private key.
type Identity struct {
	key ed25519.PrivateKey
	// Voucher is shown to the other side of every connection. It may be empty.
	Voucher Voucher
}

// NewIdentity makes a key that is kept only in memory.
func NewIdentity() (*Identity, error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	return &Identity{key: key}, nil
}

// LoadIdentity reads the key at path, making it first if there is none.
// Processes that race to make it all end up with the same key.
func LoadIdentity(path string) (*Identity, error) {
	identity, err := readIdentity(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return identity, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if lock.Lock() != nil {
		return linkIdentity(path)
	}
	defer lock.Close() //nolint:errcheck // The lock file holds no data.
	if identity, err = readIdentity(path); !errors.Is(err, fs.ErrNotExist) {
		return identity, err
	}
	if identity, err = NewIdentity(); err != nil {
		return nil, err
	}
	return identity, identity.Save(path)
}

// linkIdentity makes the key on a disk that has no locks, such as Lustre. A link
// replaces nothing, so the first to be made is the key of all.
func linkIdentity(path string) (*Identity, error) {
	identity, err := NewIdentity()
	if err != nil {
		return nil, err
	}
	draft := path + "." + rand.Text()
	if err := identity.Save(draft); err != nil {
		return nil, err
	}
	defer os.Remove(draft) //nolint:errcheck // One that stays is as private as the key.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return readIdentity(path)
}

// Member returns the public half of the key.
func (id *Identity) Member() Member {
	return Member(id.key.Public().(ed25519.PublicKey))
}

func readIdentity(path string) (*Identity, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("other users can read the key %s; run chmod 600 on it", path)
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return &Identity{key: key}, nil
		}
	}
	return nil, fmt.Errorf("the key %s is damaged; remove it to get a new one, restart the hosts, and join the cluster again", path)
}

// Save writes the key for its owner's eyes only. A reader never sees half a key.
func (id *Identity) Save(path string) error {
	der, err := x509.MarshalPKCS8PrivateKey(id.key)
	if err != nil {
		return err
	}
	return disk.ReplacePrivate(path, func(draft *os.File) error {
		if err := keepPrivate(draft.Name()); err != nil {
			return err
		}
		return pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: der})
	})
}
