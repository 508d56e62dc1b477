package suite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/replica/config"
)

var (
	predictionKeys = []string{"claim", "checks"}
	checkKeys      = []string{"figure", "per", "where", "over", "is"}
)

// predictions reads those of a suite whose parts are known.
func (f file) predictions(s *Suite, key config.Entry, n ast.Node) error {
	items, err := f.list(key, n, "- claim: Nothing is lost.")
	if err != nil {
		return err
	}
	for _, item := range items {
		var p prediction
		err := f.eachPair(item, "a prediction", func(key config.Entry, value ast.Node) (err error) {
			switch key.Name {
			case "claim":
				key, err = f.withScalar(key, value)
				p.claim = key.Value
			case "checks":
				p.checks, err = f.checks(s, key, value)
			default:
				err = unknownKey(key, "a prediction", predictionKeys)
			}
			return err
		})
		if err != nil {
			return err
		}
		if p.claim == "" || len(p.checks) == 0 {
			return fmt.Errorf("%s: a prediction needs a claim and checks", f.origin(item))
		}
		s.predictions = append(s.predictions, p)
	}
	return nil
}

func (f file) checks(s *Suite, key config.Entry, n ast.Node) (checks []check, err error) {
	items, err := f.list(key, n, "- figure: lost")
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		c := check{origin: f.origin(item)}
		if err := f.eachPair(item, "a check", func(key config.Entry, value ast.Node) error { return f.checkKey(s, &c, key, value) }); err != nil {
			return nil, err
		}
		if c.Figure == "" || c.Is == "" {
			return nil, fmt.Errorf(`%s: a check needs a figure and a bound, as in {figure: lost, is: "= 0"}`, c.origin)
		}
		checks = append(checks, c)
	}
	return checks, nil
}

func (f file) checkKey(s *Suite, c *check, key config.Entry, value ast.Node) (err error) {
	switch key.Name {
	case "figure":
		c.Figure, err = f.figure(key, value)
	case "per":
		c.Per, err = f.figure(key, value)
	case "where":
		c.where, err = f.selector(s, key, value)
	case "over":
		if c.over, err = f.selector(s, key, value); err == nil && len(c.over) == 0 {
			err = blame(key, errors.New("name the values that the partner has, as in {target: kafka}"))
		}
	case "is":
		if key, err = f.withScalar(key, value); err != nil {
			return err
		}
		if _, err := predict.ParseBound(key.Value); err != nil {
			return blame(key, err)
		}
		c.Is = key.Value
	default:
		err = unknownKey(key, "a check", checkKeys)
	}
	return err
}

func (f file) selector(s *Suite, key config.Entry, n ast.Node) (all selector, err error) {
	err = f.eachPair(n, key.Name, func(key config.Entry, value ast.Node) error {
		c, err := f.condition(s, key, value)
		if err == nil && slices.ContainsFunc(all, func(other condition) bool { return other.key == c.key }) {
			err = blame(key, errors.New("it is given twice"))
		}
		all = append(all, c)
		return err
	})
	return all, err
}

func (f file) condition(s *Suite, key config.Entry, n ast.Node) (c condition, err error) {
	c = condition{key: partKey, name: key.Name}
	if key.Name != partKey.name {
		if c.key, err = resolve(key.Name); err != nil {
			return c, blame(key, err)
		}
	}
	values, err := f.axis(key, n)
	if err != nil {
		return c, err
	}
	for _, e := range values {
		value := e.Value
		if c.key == partKey {
			err = s.checkPartName(value)
		} else {
			value, err = c.normalize(value)
		}
		if err != nil {
			return c, blame(e, err)
		}
		if path, isFile := strings.CutPrefix(value, filePrefix); isFile && c.key.name == "payload" {
			value = filePrefix + filepath.Base(path)
		}
		c.values = append(c.values, value)
	}
	return c, nil
}
