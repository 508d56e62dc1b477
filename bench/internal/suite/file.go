package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/highwater-log/highwater/bench/internal/fault"
	"github.com/highwater-log/highwater/replica/config"
)

const maxFileBytes = 64 << 10

var sections = []string{"name", "question", "settings", "sweep", faultsName, "figures", "parts", "predictions"}

// The parser miscounts lines that end in CR LF, and text copied from a web page has no-break spaces.
var plainSpace = strings.NewReplacer("\r\n", "\n", "\u00a0", " ")

// ReadFile reads a suite file. Unless it states a name, it takes the file's.
func ReadFile(path string) (Suite, error) {
	f, err := os.Open(path)
	if err != nil {
		return Suite{}, err
	}
	defer f.Close()
	s, err := Read(f, path)
	s.Dir = filepath.Dir(path)
	return s, err
}

// Read reads a suite in YAML. Messages call it path.
func Read(r io.Reader, path string) (Suite, error) {
	f := file(path)
	body, err := f.parse(r, "suite")
	if err != nil {
		return Suite{}, err
	}
	base := filepath.Base(path)
	s := Suite{Name: strings.TrimSuffix(base, filepath.Ext(base)), file: base}
	if err := f.eachPair(body, "a suite", func(key config.Entry, value ast.Node) error { return f.section(&s, key, value) }); err != nil {
		return s, err
	}
	// Predictions name parts, which may stand after them.
	err = f.eachPair(body, "a suite", func(key config.Entry, value ast.Node) error {
		if key.Name != "predictions" {
			return nil
		}
		return f.predictions(&s, key, value)
	})
	return s, err
}

// file walks the syntax tree instead of decoding it, to keep each value as it
// was typed and to know its line.
type file string

func (f file) origin(n ast.Node) string {
	return fmt.Sprintf("%s:%d", string(f), n.GetToken().Position.Line)
}

// parse returns the file's one document.
func (f file) parse(r io.Reader, what string) (ast.Node, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: too large for a %s: the limit is 64 KiB", f, what)
	}
	tree, err := parser.ParseBytes([]byte(plainSpace.Replace(string(text))), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fmt.Errorf("%s:%d: not valid YAML: %s", f, syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s: not valid YAML: %w", f, err)
	}
	var bodies []ast.Node
	for _, doc := range tree.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, doc.Body)
		}
	}
	if len(bodies) == 0 {
		return nil, fmt.Errorf("%s: the %s is empty", f, what)
	}
	if len(bodies) > 1 {
		return nil, fmt.Errorf("%s: a second YAML document: a file holds one %s", f.origin(bodies[1]), what)
	}
	return bodies[0], nil
}

func (f file) section(s *Suite, key config.Entry, value ast.Node) (err error) {
	switch key.Name {
	case "name":
		key, err = f.withValue(key, value)
		s.Name = cmp.Or(key.Value, s.Name)
	case "question":
		key, err = f.withValue(key, value)
		s.Question = key.Value
	case "settings", "sweep", faultsName:
		err = f.layer(&s.Layer, key, value)
	case "figures":
		s.figures, err = f.figures(key, value)
	case "parts":
		s.Parts, err = f.parts(key, value)
	case "predictions":
	default:
		err = misplaced(key, "a suite", sections)
	}
	return err
}

// layer reads one of the keys that a suite and a part both have.
func (f file) layer(l *Layer, key config.Entry, value ast.Node) error {
	set := func(key config.Entry, value ast.Node) error {
		entry, err := f.withValue(key, value)
		l.Settings = append(l.Settings, entry)
		return err
	}
	switch key.Name {
	case "settings":
		return f.eachPair(value, key.Name, set)
	case "sweep":
		return f.eachPair(value, key.Name, func(key config.Entry, value ast.Node) error {
			axis, err := f.axis(key, value)
			l.Sweep = append(l.Sweep, axis)
			return err
		})
	}
	return set(key, value)
}

func misplaced(key config.Entry, what string, keys []string) error {
	if _, err := resolve(key.Name); err == nil {
		return blame(key, errors.New("a setting belongs under settings or sweep, indented"))
	}
	return unknownKey(key, what, keys)
}

func unknownKey(key config.Entry, what string, keys []string) error {
	return blame(key, fmt.Errorf("%s has only %s; the nearest is %s", what, strings.Join(keys, ", "), config.Nearest(key.Name, keys)))
}

func oneOrMany(n ast.Node) []ast.Node {
	if list, ok := n.(*ast.SequenceNode); ok {
		return list.Values
	}
	return []ast.Node{n}
}

func (f file) eachPair(n ast.Node, what string, visit func(key config.Entry, value ast.Node) error) error {
	if n.Type() == ast.NullType {
		return nil
	}
	mapping, ok := n.(ast.MapNode)
	if !ok {
		return fmt.Errorf("%s: %s must consist of lines such as \"name: value\"", f.origin(n), what)
	}
	for pairs := mapping.MapRange(); pairs.Next(); {
		key := config.Entry{Name: strings.TrimSpace(pairs.Key().GetToken().Value), Origin: f.origin(pairs.Key())}
		// The parser ends a name at its first colon there.
		if flow, ok := n.(*ast.MappingNode); ok && flow.IsFlowStyle && (Target(key.Name) == Kafka || Target(key.Name) == Highwater) {
			return blame(key, fmt.Errorf(`within braces, quote a name that holds a colon: {"%s:repeat": 1}`, key.Name))
		}
		if err := visit(key, pairs.Value()); err != nil {
			return err
		}
	}
	return nil
}

func (f file) axis(key config.Entry, n ast.Node) (Axis, error) {
	items := oneOrMany(n)
	if len(items) == 0 {
		return nil, blame(key, errors.New("no values to sweep"))
	}
	var axis Axis
	for _, item := range items {
		key.Origin = f.origin(item)
		entry, err := f.withValue(key, item)
		if err != nil {
			return nil, err
		}
		axis = append(axis, entry)
	}
	return axis, nil
}

func (f file) withValue(key config.Entry, n ast.Node) (config.Entry, error) {
	if isFaults(key.Name) {
		return f.withFaults(key, n)
	}
	return f.withScalar(key, n)
}

// withFaults joins a list of faults. Unquoted, "2s: kill leader" is a mapping to YAML.
func (f file) withFaults(key config.Entry, n ast.Node) (config.Entry, error) {
	var faults []string
	add := func(when string, item ast.Node) error {
		e, err := f.withScalar(config.Entry{Name: key.Name, Origin: f.origin(item)}, item)
		if err != nil {
			return err
		}
		faults = append(faults, when+e.Value)
		if _, err := fault.Parse(when + e.Value); err != nil { // here, to name its own line
			return blame(e, err)
		}
		return nil
	}
	for _, item := range oneOrMany(n) {
		var err error
		if _, ok := item.(ast.MapNode); ok {
			err = f.eachPair(item, key.Name, func(when config.Entry, what ast.Node) error { return add(when.Name+": ", what) })
		} else {
			err = add("", item)
		}
		if err != nil {
			return key, err
		}
	}
	key.Value = strings.Join(faults, "; ")
	return key, nil
}

func (f file) withScalar(key config.Entry, n ast.Node) (config.Entry, error) {
	switch n := n.(type) {
	case *ast.NullNode:
		key.Value = ""
	case *ast.LiteralNode:
		key.Value = n.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		key.Value = n.GetToken().Value
	case *ast.SequenceNode:
		return key, blame(key, errors.New("expected one value, not a list; to try several, put the setting under sweep"))
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		return key, blame(key, errors.New("YAML's anchors, aliases and tags are not supported; quote a value that starts with !, & or *"))
	default:
		return key, blame(key, errors.New("expected one value; check the indentation, and quote a value that holds a colon"))
	}
	key.Value = strings.TrimSpace(key.Value)
	return key, nil
}
