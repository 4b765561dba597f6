package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/replica"
)

// This file opens a store of format 1, whose records were in a bbolt file and had no views.

const databaseName = "records.db"

// An Owner is the host whose store is opened.
type Owner struct {
	Host string
	// MemberOf returns the member that a host belongs to.
	MemberOf func(host string) string
}

// viewOfFormat1 returns all that such a record says of its view.
func viewOfFormat1(text []byte) replica.View {
	var old struct {
		Term struct {
			Number uint64 `json:"number"`
			Host   string `json:"host"`
		} `json:"term"`
	}
	_ = json.Unmarshal(text, &old) // It has been read as a record.
	return replica.View{Term: old.Term.Number, Since: old.Term.Number, Leader: old.Term.Host}
}

// migrate gives a view to each record that has none, as one that was made up after damage has not either.
// The leader's member is the only witness, which both hosts of a job can work out apart.
func (s *Store) migrate(records []Record, owner Owner) error {
	for i := range records {
		r := &records[i]
		if !r.Counts() || len(r.View.Witnesses) > 0 {
			continue
		}
		leader, term := cmp.Or(r.View.Leader, owner.Host), max(r.View.Term, 1)
		r.View = replica.View{Job: r.ID(), Term: term, Since: term, Leader: leader, Witnesses: []string{owner.MemberOf(leader)}}
		if r.Role == custody.Follower { // It may have handed the job over, unknown to the leader.
			r.View.Follower = owner.Host
		}
		if err := s.Put(*r); err != nil {
			return err
		}
	}
	return nil
}

// migrateDatabase moves the records into their folders, where format 1 kept copies that it did not sync.
func (s *Store) migrateDatabase(damaged func(string)) error {
	file := filepath.Join(s.path, databaseName)
	if _, err := os.Lstat(file); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if !s.lock.BySystem() { // bbolt cannot open it here, so the copies serve.
		return os.Remove(file)
	}
	records, problem := readDatabase(file)
	if errors.Is(problem, bolterrors.ErrTimeout) {
		return ErrLocked
	} else if MayPass(problem) {
		return problem
	}
	for _, r := range records {
		if err := s.Put(r); err != nil {
			return err
		}
	}
	if problem == nil {
		return os.Remove(file)
	}
	damaged(fmt.Sprintf("%s is damaged (%v); it is kept as records.damaged, and the jobs are taken from their folders", file, problem))
	return os.Rename(file, filepath.Join(s.path, "records.damaged"))
}

// readDatabase returns the records that are sound, even if some are not.
func readDatabase(file string) (records []Record, err error) {
	// bbolt trusts its pages, so damage shows as a panic or a wild read.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{Timeout: lockPatience})
	if err != nil {
		return nil, err
	}
	defer db.Close() //nolint:errcheck // It is only read.
	err = db.View(func(tx *bbolt.Tx) (problem error) {
		jobs := tx.Bucket([]byte("jobs"))
		if jobs == nil {
			return nil
		}
		err := jobs.ForEach(func(name, value []byte) error {
			if r, sound := decode(string(name), value); sound {
				records = append(records, r)
			} else {
				problem = fmt.Errorf("the record of %q fails its checksum", name)
			}
			return nil
		})
		return cmp.Or(err, problem)
	})
	return records, err
}
