package text

import (
	"hash/fnv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// longDiff is the number of lines from which a diff is made piece by piece. Made
// at once, it takes time in proportion to the square of the lines that differ.
const longDiff = 2000

// An anchor is where a line starts in each of two texts. A diff is right wherever they are cut, and short if that is where they agree.
type anchor struct{ before, after int }

// anchors returns the middle of each stretch that two long texts have in common. They are found
// without the lines that only one text has, which are most of those that differ and can match nothing.
func anchors(dmp *diffmatchpatch.DiffMatchPatch, before, after string) (found []anchor) {
	const stretch = 4 // lines
	if min(CountLines(before), CountLines(after)) < longDiff {
		return nil
	}
	a, b := shared(before, after), shared(after, before)
	i, j := 0, 0
	for _, d := range dmp.DiffMainRunes(a.lines, b.lines, false) {
		lines := utf8.RuneCountInString(d.Text)
		for start, n := 0, 1; d.Type == diffmatchpatch.DiffEqual && n <= lines; n++ {
			if n < lines && NextLine(before, a.starts[i+n-1]) == a.starts[i+n] && NextLine(after, b.starts[j+n-1]) == b.starts[j+n] {
				continue
			}
			if middle := (start + n) / 2; n-start >= stretch {
				found = append(found, anchor{a.starts[i+middle], b.starts[j+middle]})
			}
			start = n
		}
		if d.Type != diffmatchpatch.DiffInsert {
			i += lines
		}
		if d.Type != diffmatchpatch.DiffDelete {
			j += lines
		}
	}
	return found
}

// A sketch is some lines of a text, each as a rune that stands for its hash.
type sketch struct {
	lines  []rune
	starts []int
}

// shared returns the lines of a text that another seems to have too.
func shared(s, other string) sketch {
	const firstRune = 0x10000 // all from here on are valid
	count, at := CountLines(s), 0
	has := make([]uint64, 2*CountLines(other)) // a bit for each hash, with few of them set
	bit := func(hash uint64) (*uint64, uint64) { return &has[hash/64%uint64(len(has))], 1 << (hash % 64) }
	for line := range strings.Lines(other) {
		word, mask := bit(hashOf(line))
		*word |= mask
	}
	found := sketch{make([]rune, 0, count), make([]int, 0, count)}
	for line := range strings.Lines(s) {
		hash := hashOf(line)
		if word, mask := bit(hash); *word&mask != 0 {
			found.lines, found.starts = append(found.lines, firstRune+rune(hash%(unicode.MaxRune-firstRune))), append(found.starts, at)
		}
		at += len(line)
	}
	return found
}

// hashOf has no seed, so that the same texts always have the same diff.
func hashOf(line string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(line)) // it never fails
	return hash.Sum64()
}
