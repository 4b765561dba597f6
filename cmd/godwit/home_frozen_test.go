package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

// The key in testdata was made for this test, and no cluster trusts it.
func TestAHomeOfFormat1StillOpens(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS("testdata/homes/format1")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(filepath.Join(home, "keys", "member.key"), 0o600); err != nil {
		t.Fatal(err)
	}
	members, err := cluster.Open(home).Members()
	var got []string
	for _, m := range members {
		got = append(got, fmt.Sprint(m.Name, " ", m.Key, " self:", m.Self, " revoked:", m.Revoked))
	}
	want := []string{"laptop 47ed2a45b4ab self:true revoked:false", "stolen a2442509fd82 self:false revoked:true", "vm a830efb99b3b self:false revoked:false"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, error %v", got, err)
	}
}
