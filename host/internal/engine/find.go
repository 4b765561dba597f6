package engine

import "context"

// Wanted is a share or a label to look for among the hosts.
type Wanted struct {
	Share, Label string
}

// Sharing makes the world a stdlib.Finder.
func (w *world) Sharing(share string) string { return w.find(Wanted{Share: share}) }

// Labelled makes the world a stdlib.Finder.
func (w *world) Labelled(label string) string { return w.find(Wanted{Label: label}) }

func (w *world) find(wanted Wanted) string {
	return string(w.logged(func() (host []byte) {
		if w.surroundings.Find != nil {
			w.Blocking("the hosts to say what they offer", func(context.Context) { host = []byte(w.surroundings.Find(wanted)) })
		}
		return host
	}))
}
