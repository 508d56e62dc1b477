package suite

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

var partKeys = []string{"name", "question", "only", "settings", "sweep", faultsName, "figures"}

// A part's name stands in every label and row.
var partName = regexp.MustCompile(`^\P{Cc}{1,40}$`)

func (f file) parts(key config.Entry, n ast.Node) (parts []Part, err error) {
	items, err := f.list(key, n, "- name: first")
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		var p Part
		if err := f.eachPair(item, "a part", func(key config.Entry, value ast.Node) error { return f.partKey(&p, key, value) }); err != nil {
			return nil, err
		}
		switch {
		case p.Name == "":
			return nil, fmt.Errorf("%s: a part needs a name", f.origin(item))
		case slices.ContainsFunc(parts, func(other Part) bool { return strings.EqualFold(other.Name, p.Name) }):
			return nil, fmt.Errorf("%s: an earlier part is also named %s", f.origin(item), p.Name)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (f file) partKey(p *Part, key config.Entry, value ast.Node) (err error) {
	switch key.Name {
	case "name":
		if key, err = f.withScalar(key, value); err == nil && !partName.MatchString(key.Value) {
			err = blame(key, fmt.Errorf("%.80q is not one line of 1 to 40 characters", key.Value))
		}
		p.Name = key.Value
	case "question":
		key, err = f.withScalar(key, value)
		p.Question = key.Value
	case "only":
		key, err = f.withScalar(key, value)
		if p.only = Target(strings.ToLower(key.Value)); err == nil && p.only != Highwater && p.only != Kafka {
			err = blame(key, fmt.Errorf("%.80q is neither highwater nor kafka", key.Value))
		}
	case "figures":
		p.figures, err = f.figures(key, value)
	case "settings", "sweep", faultsName:
		err = f.layer(&p.Layer, key, value)
	default:
		err = misplaced(key, "a part", partKeys)
	}
	return err
}

func (f file) figures(key config.Entry, n ast.Node) (figures []result.Metric, err error) {
	for _, item := range oneOrMany(n) {
		figure, err := f.figure(key, item)
		if err != nil {
			return nil, err
		}
		if slices.Contains(figures, figure) {
			return nil, blame(key, fmt.Errorf("%s is listed twice", figure))
		}
		figures = append(figures, figure)
	}
	return figures, nil
}

func (f file) figure(key config.Entry, n ast.Node) (result.Metric, error) {
	key.Origin = f.origin(n)
	e, err := f.withScalar(key, n)
	if err != nil {
		return "", err
	}
	var names []string
	for _, metric := range result.Metrics() {
		names = append(names, string(metric))
	}
	if !slices.Contains(names, e.Value) {
		return "", blame(e, fmt.Errorf("%.80q is not a figure; the nearest is %s", e.Value, config.Nearest(strings.ToLower(e.Value), names)))
	}
	return result.Metric(e.Value), nil
}

// list returns the items of a list that must have some.
func (f file) list(key config.Entry, n ast.Node, example string) ([]ast.Node, error) {
	if list, ok := n.(*ast.SequenceNode); ok && len(list.Values) > 0 {
		return list.Values, nil
	}
	return nil, blame(key, errors.New("expected a list, whose items start like \""+example+"\""))
}
