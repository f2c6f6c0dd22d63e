package config

import (
	"bytes"
	"errors"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// document builds a tree of values from go-toml's parser, because its decoder
// does not tell which line a value came from.
type document struct {
	path       string
	lineStarts []int
}

func parseTOML(path string, text []byte) (*value, error) {
	text = []byte(plainTOML(string(text)))
	d := document{path: path, lineStarts: []int{0}}
	for offset, b := range text {
		if b == '\n' {
			d.lineStarts = append(d.lineStarts, offset+1)
		}
	}
	root := newTable(position{source: path}, "")
	current := root
	var parser unstable.Parser
	parser.Reset(text)
	for parser.NextExpression() {
		var err error
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			err = d.assign(current, node)
		} else {
			current, err = d.openHeader(root, node)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := parser.Error(); err != nil {
		return nil, d.syntaxError(&parser, err)
	}
	return root, nil
}

func (d document) locate(raw unstable.Range) position {
	return position{d.path, sort.SearchInts(d.lineStarts, int(raw.Offset)+1)}
}

func (d document) syntaxError(parser *unstable.Parser, err error) error {
	text := parser.Data()
	at := position{d.path, len(d.lineStarts)}
	if fault, ok := errors.AsType[*unstable.ParserError](err); ok && len(fault.Highlight) > 0 {
		at = d.locate(parser.Range(fault.Highlight))
	}
	line, _, _ := bytes.Cut(text[d.lineStarts[at.line-1]:], []byte("\n"))
	line = bytes.TrimSpace(line)
	if mayHoldPassword(string(line)) {
		return at.errorf("this line, not shown as it may hold a password, is not valid TOML; %s", syntaxFix(line))
	}
	if fix := syntaxFix(line); fix != generalFix { // the parser's own cause would mislead
		return at.errorf("%s is not valid TOML; %s", quote(string(line)), fix)
	}
	return at.errorf("%s is not valid TOML (%v); %s", quote(string(line)), err, generalFix)
}

const (
	saveAsUTF8 = "save the file as plain text in UTF-8"
	generalFix = `write key = "value" in quotes, with commas inside [ ] and { }, and close each bracket`
)

// syntaxFix names first the faults that an editor does not show.
func syntaxFix(line []byte) string {
	switch {
	case bytes.ContainsRune(line, 0), bytes.ContainsRune(line, utf8.RuneError), bytes.HasPrefix(line, []byte(`{\rtf`)):
		return saveAsUTF8
	case bytes.HasPrefix(line, []byte("```")):
		return "remove this line, which is the Markdown around a pasted example"
	}
	return generalFix
}

// descend follows a dotted key. It returns the table that holds the last
// part, and that part as an empty table.
func (d document) descend(table *value, node *unstable.Node) (parent, last *value, err error) {
	parts := node.Key()
	for depth := 1; parts.Next(); depth++ {
		last = newTable(d.locate(parts.Node().Raw), strings.ToLower(strings.TrimSpace(string(parts.Node().Data))))
		if parts.IsLast() {
			break
		}
		if depth == maxKeyParts {
			return nil, nil, last.errorf("no key has more than %d parts; remove this one", maxKeyParts)
		}
		if table.byKey[last.key] == nil {
			table.set(last)
		}
		if table = table.byKey[last.key]; table.sealed {
			return nil, nil, repeatedKey(last, table)
		}
		if table.shape == listShape {
			table = table.items[len(table.items)-1]
		}
	}
	return table, last, nil
}

// openHeader returns the table that a [header] or a [[header]] starts.
func (d document) openHeader(root *value, node *unstable.Node) (*value, error) {
	parent, table, err := d.descend(root, node)
	if err != nil {
		return nil, err
	}
	old := parent.byKey[table.key]
	switch {
	case old == nil && node.Kind == unstable.Table:
		parent.set(table)
	case old == nil:
		parent.set(&value{position: table.position, key: table.key, shape: listShape, items: []*value{table}})
	case old.sealed:
		return nil, repeatedKey(table, old)
	case old.shape == listShape && node.Kind == unstable.ArrayTable:
		old.items = append(old.items, table)
	default:
		return nil, table.errorf("the table %s already began on line %d; to have several, give each double brackets, as in [[class]]", quote(table.key), old.line)
	}
	return table, nil
}

func (d document) assign(table *value, node *unstable.Node) error {
	parent, name, err := d.descend(table, node)
	if err != nil {
		return err
	}
	if old := parent.byKey[name.key]; old != nil {
		return repeatedKey(name, old)
	}
	v, err := d.convert(name.key, name.position, node.Value())
	if err != nil {
		return err
	}
	parent.set(v)
	return nil
}

func repeatedKey(again, first *value) error {
	return again.errorf("%s is already set on line %d; keep one of the two, or add the header that is missing between them", quote(again.key), first.line)
}

func (d document) convert(key string, at position, node *unstable.Node) (*value, error) {
	if node.Raw.Length > 0 {
		at = d.locate(node.Raw)
	}
	v := &value{position: at, key: key, text: string(node.Data)}
	switch node.Kind {
	case unstable.Array:
		v.shape = listShape
		children := node.Children()
		for children.Next() {
			item, err := d.convert(key, at, children.Node())
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
		}
	case unstable.InlineTable:
		v = newTable(at, key)
		children := node.Children()
		for children.Next() {
			if err := d.assign(v, children.Node()); err != nil {
				return nil, err
			}
		}
	case unstable.Integer: // may be written 0x2e or 10_000
		if number, err := strconv.ParseInt(v.text, 0, 64); err == nil {
			v.text = strconv.FormatInt(number, 10)
		}
	}
	v.sealed = true
	return v, nil
}
