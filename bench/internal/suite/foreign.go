package suite

import (
	"fmt"
	"os"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/highwater-log/highwater/replica/config"
)

// Field is a key of another tool's YAML file, with its value as typed. A list is joined by commas.
type Field struct {
	config.Entry
	Line int // on which the value starts
}

// ReadFields reads a YAML file that is one flat mapping, as leniently as a suite.
func ReadFields(path, what string) ([]Field, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	f := file(path)
	body, err := f.parse(source, what)
	if err != nil {
		return nil, err
	}
	var fields []Field
	err = f.eachPair(body, "a "+what, func(key config.Entry, value ast.Node) error {
		field, ok := f.field(key, value)
		if !ok { // The key is not quoted, since a misplaced line may hold a secret.
			return fmt.Errorf("%s: expected a plain value, a list or a | block; check the indentation, and write out any anchor or alias", key.Origin)
		}
		fields = append(fields, field)
		return nil
	})
	return fields, err
}

func (f file) field(key config.Entry, n ast.Node) (Field, bool) {
	field, items := Field{key, n.GetToken().Position.Line}, []ast.Node{n}
	switch n := n.(type) {
	case *ast.LiteralNode:
		field.Value, field.Line = n.Value.Value, field.Line+1
		return field, true
	case *ast.SequenceNode:
		items = n.Values
	}
	var values []string
	for _, item := range items {
		entry, err := f.withValue(key, item)
		if err != nil {
			return Field{}, false
		}
		values = append(values, entry.Value)
	}
	field.Value = strings.Join(values, ",")
	return field, true
}

// ParseNumber reads a number as the settings do: 20000, 20_000 or 20k.
func ParseNumber(text string) (float64, bool) { return parseNumber(unquote(text)) }

// Normalize checks the value of a setting, and returns the one way in which results spell it.
func Normalize(name, value string) (string, error) {
	k, err := resolve(name)
	if err != nil {
		return "", err
	}
	return k.normalize(value)
}

// Mentions returns what the layer gives a setting, under any of its names and for any target.
func (l Layer) Mentions(name string) (entries []config.Entry) {
	for _, axis := range append([]Axis{l.Settings}, l.Sweep...) {
		for _, e := range axis {
			if SameSetting(e.Name, name) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// SameSetting reports whether two names mean one setting, whichever targets they are confined to.
func SameSetting(a, b string) bool {
	x, errX := resolve(a)
	y, errY := resolve(b)
	return errX == nil && errY == nil && x.level == y.level && x.name == y.name
}

// AtRate is the configuration with another rate. 0 is flat out.
func (c Config) AtRate(rate float64) Config {
	c.spec.Rate = rate
	return c
}
