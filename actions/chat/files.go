package chat

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

const (
	// fewFiles are listed anew for each key. More would hold the key up.
	fewFiles = 2000
	// listAge is the age from which a key has a longer list renewed, for the keys after it.
	listAge = 3 * time.Second
)

// A fileList is the names that mentions are completed from.
type fileList struct {
	names, lower []string // the same, in lower case
	folders      []string // that have files of their own, each with a last slash
	made         time.Time
	renewing     atomic.Bool
}

func newFileList(names []string) *fileList {
	list, seen := &fileList{names: names, lower: xslices.Map(names, strings.ToLower), made: time.Now()}, map[string]bool{"": true}
	for _, name := range names {
		if folder := name[:strings.LastIndexByte(name, '/')+1]; !seen[folder] {
			list.folders, seen[folder] = append(list.folders, folder), true
		}
	}
	return list
}

// fileLists keeps the latest list of each large workspace folder.
type fileLists struct{ kept sync.Map }

// of returns a folder's files, each after a prefix.
func (l *fileLists) of(ctx context.Context, work *safe.Scope, folder, prefix string) *fileList {
	key := [2]string{folder, prefix}
	renew := func(ctx context.Context) *fileList {
		names, _ := project.Files(ctx, folder) // the open ones are still worth offering
		list := newFileList(xslices.Map(names, func(name string) string { return prefix + name }))
		if len(names) > fewFiles {
			l.kept.Store(key, list)
		} else {
			l.kept.Delete(key)
		}
		return list
	}
	kept, _ := l.kept.Load(key)
	list, ok := kept.(*fileList)
	if !ok {
		return renew(ctx)
	}
	if time.Since(list.made) > listAge && !list.renewing.Swap(true) {
		work.Go(func() { renew(work) })
	}
	return list
}
