package helix

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"opencode-lsp/internal/xslices"
)

// A document is TOML text that only gains text or has a string replaced, so its comments
// and layout stay. It has LF line ends, and a final one unless it is empty.
//
// A path is a list of keys, with an index for an element of an array.
type document struct {
	text   string
	values map[string]any
	tables []table
	arrays []array
	texts  []stringValue
}

// A stringValue is where a key's string stands, with its quotes.
type stringValue struct {
	path       []string
	start, end int
}

// A table is one that was written with a header or with braces, or the root.
type table struct {
	path   []string
	inline bool
	empty  bool
	end    int // of its last value, or else of its header or opening brace
}

// An array is one that was written with brackets.
type array struct {
	path        []string
	last, close int // the end of its last element, or 0; its closing bracket
}

func parse(text string) (*document, error) {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	d := &document{text: text, tables: []table{{empty: true}}}
	if err := toml.Unmarshal([]byte(text), &d.values); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			message = fmt.Sprintf("line %d: %s", line, message)
		}
		return nil, errors.New(message)
	}
	var p unstable.Parser
	p.Reset([]byte(text))
	current, lengths := 0, map[string]int{} // of the arrays of tables so far
	for p.NextExpression() {
		node := p.Expression()
		if node.Kind == unstable.KeyValue {
			d.noteKeyValue(current, node)
			continue
		}
		var t table
		for keys := node.Key(); keys.Next(); {
			t.path, t.end = append(t.path, string(keys.Node().Data)), end(keys.Node())
			name := strings.Join(t.path, "\x00")
			if node.Kind == unstable.ArrayTable && keys.IsLast() {
				lengths[name]++
			}
			if n := lengths[name]; n > 0 {
				t.path = append(t.path, strconv.Itoa(n-1))
			}
		}
		current, d.tables = len(d.tables), append(d.tables, t)
	}
	return d, p.Error()
}

func end(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }

func (d *document) noteKeyValue(owner int, node *unstable.Node) {
	path := slices.Clone(d.tables[owner].path)
	for keys := node.Key(); keys.Next(); {
		path = append(path, string(keys.Node().Data))
	}
	d.tables[owner].end, d.tables[owner].empty = end(node), false
	value := node.Value()
	last := d.noteValue(path, value)
	switch value.Kind {
	case unstable.Array:
		d.arrays = append(d.arrays, array{path: path, last: last, close: end(node) - 1})
	case unstable.String:
		d.texts = append(d.texts, stringValue{path, int(value.Raw.Offset), end(value)})
	default:
	}
}

// noteValue notes the tables in a value, and returns where it ends or, for an array, where its last element does.
func (d *document) noteValue(path []string, value *unstable.Node) (last int) {
	switch value.Kind {
	case unstable.InlineTable:
		owner := len(d.tables)
		d.tables = append(d.tables, table{path: path, inline: true, empty: true, end: end(value)})
		for members := value.Children(); members.Next(); {
			d.noteKeyValue(owner, members.Node())
		}
		last = d.tables[owner].end
		return last + strings.IndexByte(d.text[last:], '}') + 1
	case unstable.Array:
		for i, elements := 0, value.Children(); elements.Next(); i++ {
			last = d.noteValue(append(slices.Clone(path), strconv.Itoa(i)), elements.Node())
		}
		return last
	default:
		return end(value)
	}
}

// get returns the value at path, or nil.
func (d *document) get(path ...string) any {
	var value any = d.values
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// insert adds text, unless the result would not be TOML.
func (d *document) insert(at int, text string) error { return d.replace(at, at, text) }

func (d *document) replace(start, end int, text string) error {
	changed, err := parse(d.text[:start] + text + d.text[end:])
	if err == nil {
		*d = *changed
	}
	return err
}

func (d *document) lineEnd(at int) int { return at + strings.IndexByte(d.text[at:], '\n') + 1 }

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

// indent returns the indentation of the line that holds at.
func (d *document) indent(at int) string {
	line := d.text[d.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// appendBlock adds lines at the end, after an empty one.
func (d *document) appendBlock(lines ...string) error {
	block := strings.Join(lines, "\n") + "\n"
	if d.text != "" && !strings.HasSuffix(d.text, "\n\n") {
		block = "\n" + block
	}
	return d.insert(len(d.text), block)
}

// add puts a `key = value` line in the table at path, in the way that the
// document already writes that table or its nearest parent.
func (d *document) add(path []string, line string) error {
	var nearest table
	for _, t := range d.tables {
		if len(t.path) >= len(nearest.path) && len(t.path) <= len(path) && slices.Equal(t.path, path[:len(t.path)]) {
			nearest = t
		}
	}
	rest := path[len(nearest.path):]
	if len(rest) > 0 && !nearest.inline && d.appendBlock("["+dotted(path)+"]", line) == nil {
		return nil
	}
	if len(rest) > 0 {
		line = dotted(rest) + "." + line
	}
	switch {
	case nearest.inline && nearest.empty:
		return d.insert(nearest.end, line)
	case nearest.inline:
		return d.insert(nearest.end, ", "+line)
	case nearest.empty: // the root
		return d.insert(0, line+"\n")
	default:
		return d.insert(d.lineEnd(nearest.end), d.indent(nearest.end)+line+"\n")
	}
}

// set gives a string to a key, which may be dotted, in the table at path.
func (d *document) set(path, key []string, value string) error {
	whole := slices.Concat(path, key)
	switch i := slices.IndexFunc(d.texts, func(s stringValue) bool { return slices.Equal(s.path, whole) }); {
	case i < 0:
		return d.add(path, dotted(key)+" = "+strconv.Quote(value))
	case d.get(whole...) != value:
		return d.replace(d.texts[i].start, d.texts[i].end, strconv.Quote(value))
	}
	return nil
}

var bareKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

// dotted returns a path as TOML writes it.
func dotted(path []string) string {
	return strings.Join(xslices.Map(path, func(key string) string {
		if bareKey().MatchString(key) {
			return key
		}
		return strconv.Quote(key)
	}), ".")
}

// push adds an element to the array at path. It is element where the array has
// brackets, and the lines of block where it has a header for each table.
func (d *document) push(path []string, element string, block ...string) error {
	i := slices.IndexFunc(d.arrays, func(a array) bool { return slices.Equal(a.path, path) })
	if i < 0 {
		for _, t := range slices.Backward(d.tables) {
			if len(path) > 1 && len(t.path) > len(path) && slices.Equal(t.path[:len(path)], path) {
				return d.insert(d.lineEnd(t.end), "\n"+strings.Join(block, "\n")+"\n")
			}
		}
		return d.appendBlock(block...)
	}
	a := d.arrays[i]
	if a.last == 0 {
		return d.insert(a.close, element)
	}
	if d.lineEnd(a.last) > a.close {
		return d.insert(a.last, ", "+element)
	}
	// A line of its own, below any comment on the last element.
	at, line := d.lineStart(a.close), d.indent(a.last)+element+",\n"
	if d.insert(at, line) == nil {
		return nil
	}
	if err := d.insert(a.last, ","); err != nil {
		return err
	}
	return d.insert(at+1, line)
}
