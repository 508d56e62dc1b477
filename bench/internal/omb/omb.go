// Package omb turns the OpenMessaging Benchmark's workload and driver files
// into a suite, and accounts for every key in them. It contacts nothing, and
// quotes nothing that may be a secret. docs/omb.md is its manual.
package omb

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Request names the files, and what takes precedence over them.
type Request struct {
	Workload, Driver string // Driver may be empty
	Flags            suite.Layer
	Search           bool // whatever producerRate says
	HasClientConfig  bool
}

// Import is what the files mean.
type Import struct {
	Suite    suite.Suite
	Search   bool
	Security []config.Entry // the driver's TLS and SASL settings, if they apply
	Keys     []result.OMBKey
}

// Read translates the files. The flags are still to be laid over the suite.
func Read(r Request) (*Import, error) {
	name := filepath.Base(r.Workload)
	t := &translation{request: r, fates: map[source]result.OMBKey{}}
	t.Suite.Name = strings.TrimSuffix(name, filepath.Ext(name))
	if err := t.workload(); err != nil {
		return nil, err
	}
	if err := t.driver(); err != nil {
		return nil, err
	}
	for _, s := range t.sources {
		t.Keys = append(t.Keys, t.fates[s])
	}
	t.Keys = append(t.Keys, t.defaults...)
	return &t.Import, nil
}

// source is a key as a file has it. One inside a block is named block/key.
type source struct {
	config.Entry
	block string
}

func (s source) name() string { return strings.TrimPrefix(s.block+"/"+s.Name, "/") }

func (s source) blamef(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", s.Origin, s.Name, fmt.Errorf(format, args...))
}

// fallback stands in for a key that the files lack.
func fallback(name, value string) source {
	return source{Entry: config.Entry{Name: name, Value: value}}
}

// translation is an Import under way.
type translation struct {
	Import
	request  Request
	sources  []source // in the files' order
	fates    map[source]result.OMBKey
	defaults []result.OMBKey
}

// record gives a key its fate. The caller blanks a value that must not be shown.
func (t *translation) record(s source, shown string, fate result.Fate, effect string) {
	key := result.OMBKey{Place: filepath.Base(s.Origin), Name: s.name(), Value: shown, Fate: fate, Effect: effect}
	if s.Origin != "" {
		t.fates[s] = key
	} else if s.Name != "" && fate == result.Honoured {
		key.Place = "default"
		t.defaults = append(t.defaults, key)
	}
}

func (t *translation) honour(s source, effect string) { t.record(s, s.Value, result.Honoured, effect) }

func (t *translation) override(s source, by string) {
	t.record(s, s.Value, result.Overridden, "by "+by)
}

func (t *translation) ignore(s source, why string) { t.record(s, "", result.WithoutEffect, why) }

// flag returns the flag that overrides a setting for every target, or "".
func (t *translation) flag(setting string) string {
	for _, e := range t.request.Flags.Mentions(setting) {
		if !strings.Contains(e.Name, ":") {
			return e.Origin + " " + e.Name
		}
	}
	return ""
}

// set makes a key a setting, unless a flag overrides it.
func (t *translation) set(s source, setting, value string) error {
	if flag := t.flag(setting); flag != "" {
		t.override(s, flag)
		return nil
	}
	value, err := suite.Normalize(setting, value)
	if err != nil {
		return s.blamef("%w", err)
	}
	t.add(s, setting, value)
	effect := setting + "=" + value
	for _, e := range t.request.Flags.Mentions(setting) {
		effect += fmt.Sprintf(", except where %s %s applies", e.Origin, e.Name)
	}
	t.honour(s, effect)
	return nil
}

func (t *translation) add(s source, setting, value string) {
	if s.Origin == "" {
		s.Origin = "OMB's default"
	}
	t.Suite.Settings = append(t.Suite.Settings, config.Entry{Name: setting, Value: value, Origin: s.Origin})
}

// values returns every value that a setting takes so far, in any configuration.
func (t *translation) values(setting string) (values []string) {
	for _, e := range append(t.request.Flags.Mentions(setting), t.Suite.Mentions(setting)...) {
		value, _ := suite.Normalize(setting, e.Value) // The plan reports a bad flag.
		values = append(values, value)
	}
	return values
}

func (t *translation) ever(setting string, matches func(value string) bool) bool {
	return slices.ContainsFunc(t.values(setting), matches)
}

// document is a file's keys by name. One with no value is absent, as it is to OMB.
type document map[string]suite.Field

func (d document) has(name string) bool   { return d[name].Value != "" }
func (d document) key(name string) source { return source{Entry: d[name].Entry} }

// read checks a file's keys, and the form of their values.
func (t *translation) read(path, what string, known map[string]form) (document, error) {
	fields, err := suite.ReadFields(path, what)
	if err != nil {
		return nil, err
	}
	d := document{}
	for _, f := range fields {
		s := source{Entry: f.Entry}
		check, ok := known[f.Name]
		if !ok {
			return nil, unknownKey(s, what, known)
		}
		if strings.TrimSpace(f.Value) == "" {
			t.sources = append(t.sources, s)
			t.ignore(s, "it is empty")
			continue
		}
		if f.Value, err = check(f.Value); err != nil {
			return nil, s.blamef("%w", err)
		}
		d[f.Name] = f
		t.sources = append(t.sources, d.key(f.Name))
	}
	return d, nil
}

func unknownKey(s source, what string, known map[string]form) error {
	switch {
	case workloadKeys[s.Name] != nil:
		return s.blamef("this key belongs in the file for --omb-workload")
	case driverKeys[s.Name] != nil:
		return s.blamef("this key belongs in the file for --omb-driver")
	}
	return unknown(s, "a key of a "+what, names(known))
}

var dotted = regexp.MustCompile(`^[a-z]+(\.[a-z]+){1,7}$`)

// unknown quotes a name only if it looks like one: a stray line may be part of a password.
func unknown(s source, what string, known []string) error {
	const typo = 3
	nearest := config.Nearest(s.Name, known)
	if dotted.MatchString(s.Name) || strings.EqualFold(s.Name, nearest) || len(s.Name) < 100 && levenshtein.ComputeDistance(s.Name, nearest) <= typo {
		return s.blamef("not %s; the nearest is %s", what, nearest)
	}
	return fmt.Errorf("%s: this line does not start with %s; the nearest is %s", s.Origin, what, nearest)
}

var errRunTogether = errors.New("its value runs into another setting; give each its own line, in a block that starts with |")
