package markdown

import "strings"

// A Stream is Inert for a document that grows. It works through each finished
// paragraph or block once. Its zero value is ready for use.
type Stream struct {
	read string // the part of the document that is finished
	out  strings.Builder
}

// Inert returns doc as Inert does. Until it is whole, an end that the next words may change the look of is held back.
func (s *Stream) Inert(doc string, whole bool) string {
	tail := s.advance(doc, whole)
	return s.out.String() + tail
}

// Closed is Inert with the last block closed, and no white space at the end.
func (s *Stream) Closed(doc string, whole bool) string {
	tail := Close(s.advance(doc, whole))
	return strings.TrimRight(s.out.String()+tail, " \t\n")
}

// advance takes in what is finished, and returns the rest, inert.
func (s *Stream) advance(doc string, whole bool) string {
	if !strings.HasPrefix(doc, s.read) {
		*s = Stream{}
	}
	tail := doc[len(s.read):]
	done, inCode := finished(tail)
	s.out.WriteString(Inert(tail[:done]))
	if s.read, tail = doc[:len(s.read)+done], tail[done:]; !whole && !inCode {
		tail = tail[:undecided(tail)]
	}
	return Inert(tail)
}

// finished returns how much of doc neither depends on what follows nor has a say in it, and whether doc ends in code.
func finished(doc string) (done int, inCode bool) {
	var open Block
	at, plain := 0, true // the paragraph has nothing of a table or a link
	for line := range strings.Lines(doc) {
		if at += len(line); !strings.HasSuffix(line, "\n") || strings.Contains(strings.TrimSuffix(line, "\r\n"), "\r") {
			break
		}
		if inCode {
			inCode, plain = !open.ClosedBy(line), true
		} else if open, inCode = Opens(line); !inCode {
			plain = line == "\n" || plain && !strings.ContainsAny(line, "|]")
		}
		if plain && !inCode {
			done = at
		}
	}
	return done, inCode
}

// undecided returns where the inline code, the tag or the image begins that prose ends in the middle of.
func undecided(prose string) int {
	for i := strings.LastIndexByte(prose, '\n') + 1; i < len(prose); i++ {
		switch rest := prose[i:]; {
		case rest[0] == '`':
			_, size := codeSpan(rest)
			if size == 0 {
				return i
			}
			i += size - 1
		case len(rest) < maxMarkup && (rest == "<" || syntax().tag.MatchString(rest) && !strings.Contains(rest, ">") || strings.HasPrefix(rest, "![") && !strings.Contains(rest, ")")):
			return i
		}
	}
	return len(prose)
}
