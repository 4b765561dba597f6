package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/wire"
)

func twoStates(t *testing.T, f Folder) (newest string) {
	must(t, f.Empty())
	must(t, f.Save(1, wire.FileOf([]byte("old")), new(wire.Pile)))
	must(t, f.Save(2, wire.FileOf([]byte("new")), new(wire.Pile)))
	return f.Path(state{1, 2}.name())
}

// unreadable puts a folder in a file's place, which not even root can read as one.
func unreadable(t *testing.T, path string) (mend func()) {
	aside := filepath.Join(t.TempDir(), "file")
	must(t, errors.Join(os.Rename(path, aside), os.Mkdir(path, 0o700)))
	return func() { must(t, errors.Join(os.Remove(path), os.Rename(aside, path))) }
}

func TestAStateOutlastsAReadError(t *testing.T) {
	f := Folder(t.TempDir())
	mend := unreadable(t, twoStates(t, f))
	accept, complain := func([]byte) error { return nil }, func(text string) { t.Error(text) }
	if _, err := f.Load(accept, complain); !MayPass(err) {
		t.Fatalf("got %v", err)
	}
	mend()
	if output, err := f.Load(accept, complain); output != 2 || err != nil {
		t.Errorf("got the state at %d, and error %v", output, err)
	}
}

func TestAStateThatDoesNotOpenIsSetAside(t *testing.T) {
	f := Folder(t.TempDir())
	twoStates(t, f)
	output, err := f.Load(func(snapshot []byte) error {
		if string(snapshot) == "new" {
			return errors.New("damaged")
		}
		return nil
	}, func(string) {})
	kept, _ := os.ReadFile(f.Path(damagedState))
	if output != 1 || err != nil || string(kept) != "new" {
		t.Errorf("got the state at %d and error %v, and kept %q", output, err, kept)
	}
}

var owner = Owner{Host: "north", MemberOf: func(host string) string { return "member of " + host }}

func TestRecordsOutlastAReadError(t *testing.T) {
	for _, name := range []string{recordName, spareName} {
		path, complain := t.TempDir(), func(text string) { t.Error(text) }
		s, _, err := Open(path, owner, complain)
		must(t, err)
		must(t, errors.Join(s.Put(Record{Name: "sim", Role: custody.Follower}), s.Close()))
		if name != recordName { // Only then is the spare read.
			must(t, os.Remove(folderIn(path, "sim").Path(recordName)))
		}
		mend := unreadable(t, folderIn(path, "sim").Path(name))
		if _, _, err := Open(path, owner, complain); !MayPass(err) {
			t.Fatalf("without %s it gave %v", name, err)
		}
		mend()
		s, records, err := Open(path, owner, complain)
		must(t, err)
		must(t, s.Close())
		if len(records) != 1 || records[0].Role != custody.Follower {
			t.Errorf("after %s was back it gave %+v", name, records)
		}
	}
}

func TestBothHostsOfAJobOfFormat1GetOneView(t *testing.T) {
	views := map[string]replica.View{}
	for host, role := range map[string]string{"north": "first", "south": "second"} {
		path := t.TempDir()
		text := []byte(`{"name":"sim","started":"2026-01-02T03:04:05Z","role":"` + role + `","term":{"number":3,"host":"north"}}`)
		must(t, os.MkdirAll(filepath.Join(path, "jobs", "sim"), 0o700))
		must(t, os.WriteFile(filepath.Join(path, "format"), []byte("godwit store 1\n"), 0o600))
		must(t, os.WriteFile(folderIn(path, "sim").Path(recordName), append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(text)), text...), 0o600))
		s, records, err := Open(path, Owner{host, owner.MemberOf}, func(text string) { t.Error(text) })
		must(t, err)
		must(t, s.Close())
		// The second time there is nothing to migrate, so nobody is asked for a member.
		s, again, err := Open(path, Owner{Host: host}, func(text string) { t.Error(text) })
		must(t, err)
		must(t, s.Close())
		if len(records) != 1 || !reflect.DeepEqual(records, again) {
			t.Fatalf("%s has %+v, and then %+v", host, records, again)
		}
		views[host] = records[0].View
	}
	north, south := views["north"], views["south"]
	if north.Job != south.Job || north.Compare(south) != 0 || north.Term != 3 || !slices.Equal(south.Witnesses, []string{"member of north"}) {
		t.Errorf("the views are %+v", views)
	}
}
