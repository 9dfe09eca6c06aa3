package scratch

import (
	"fmt"
	"strings"
)

// An outputBuffer keeps the start and the end of what is written to it.
type outputBuffer struct {
	head, tail []byte
	dropped    int
}

const (
	headSize, headLines = 8 << 10, 300
	tailSize, tailLines = 24 << 10, 1200
)

func (b *outputBuffer) Write(p []byte) (int, error) {
	n := min(len(p), headSize-len(b.head))
	b.head, b.tail = append(b.head, p[:n]...), append(b.tail, p[n:]...)
	if extra := len(b.tail) - tailSize; extra > 0 {
		b.tail, b.dropped = b.tail[extra:], b.dropped+extra
	}
	return len(p), nil
}

func (b *outputBuffer) String() string {
	all := string(b.head) + string(b.tail)
	if b.dropped == 0 && strings.Count(all, "\n") <= headLines+tailLines {
		return all
	}
	first := strings.SplitAfter(string(b.head), "\n")
	head := strings.Join(first[:min(len(first), headLines)], "")
	rest := string(b.tail)
	if b.dropped == 0 {
		rest = all[len(head):]
	}
	last := strings.SplitAfter(rest, "\n")
	tail := strings.Join(last[max(0, len(last)-tailLines):], "")
	return fmt.Sprintf("%s\n[%d bytes of output left out]\n%s", head, len(all)+b.dropped-len(head)-len(tail), tail)
}
