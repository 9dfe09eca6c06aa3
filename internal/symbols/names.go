package symbols

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Await returns once the pass over the project that is running has ended, or ctx has.
func (x *Index) Await(ctx context.Context) {
	for {
		x.mu.Lock()
		passing := x.passing
		x.mu.Unlock()
		if !passing {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// A Name is one that Named takes, and a file that declares it.
type Name struct{ Name, File string }

// Names returns the shortest few names that start with prefix, or whose member does, in any case.
func (x *Index) Names(ctx context.Context, prefix string, most int) (found []Name) {
	x.start(ctx, Query{})
	starts := func(name string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	}
	owner, _, qualified := strings.Cut(prefix, ".")
	x.mu.Lock()
	for _, f := range x.files {
		for _, d := range f.declarations {
			switch {
			case d.Owner == "" && starts(d.Name):
				found = append(found, Name{d.Name, f.name})
			case d.Owner != "" && (starts(d.Name) || qualified && strings.EqualFold(d.Owner, owner) && starts(d.Owner+"."+d.Name)):
				found = append(found, Name{d.Owner + "." + d.Name, f.name})
			}
		}
	}
	x.mu.Unlock()
	slices.SortFunc(found, func(a, b Name) int {
		return (len(a.Name)-len(b.Name))*4 + strings.Compare(a.Name, b.Name)*2 + strings.Compare(a.File, b.File)
	})
	found = slices.CompactFunc(found, func(a, b Name) bool { return a.Name == b.Name })
	return found[:min(len(found), most)]
}
