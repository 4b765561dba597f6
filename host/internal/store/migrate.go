package store

import (
	"cmp"
	"encoding/json"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/replica"
)

// This file gives views to records that have none: those of format 1, and those made up for a folder after damage.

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

// migrate makes the leader's member the only witness, which both hosts of a job can work out apart.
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
