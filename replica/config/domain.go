package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A domain is the set of values that a setting accepts.
type domain struct {
	wireType Type
	min, max int64         // for numbers
	isSize   bool          // the number counts bytes
	tick     time.Duration // the number counts this much time
	choices  []string      // for a string or a list's items; nil allows any
}

// A value is a member of a domain.
type value struct {
	text    string // canonical
	integer int64
	real    float64
}

var (
	boolean  = domain{wireType: TypeBoolean}
	anyText  = domain{wireType: TypeString}
	anyList  = domain{wireType: TypeList}
	fraction = domain{wireType: TypeDouble, max: 1}
)

func int16From(least int64) domain {
	return domain{wireType: TypeShort, min: least, max: math.MaxInt16}
}
func int32From(least int64) domain { return domain{wireType: TypeInt, min: least, max: math.MaxInt32} }
func int64From(least int64) domain { return domain{wireType: TypeLong, min: least, max: math.MaxInt64} }
func realFrom(least int64) domain {
	return domain{wireType: TypeDouble, min: least, max: math.MaxInt64}
}
func oneOf(choices ...string) domain  { return domain{wireType: TypeString, choices: choices} }
func listOf(choices ...string) domain { return domain{wireType: TypeList, choices: choices} }

func (d domain) upTo(most int64) domain       { d.max = most; return d }
func (d domain) bytes() domain                { d.isSize = true; return d }
func (d domain) in(tick time.Duration) domain { d.tick = tick; return d }
func (d domain) millis() domain               { return d.in(time.Millisecond) }

func (d domain) isNumber() bool {
	return d.wireType == TypeShort || d.wireType == TypeInt || d.wireType == TypeLong || d.wireType == TypeDouble
}

// parse reads a value as Kafka does.
func (d domain) parse(text string) (value, error) {
	text = strings.TrimSpace(text)
	v, ok := d.member(text)
	if !ok {
		return value{}, fmt.Errorf("%.80q is not %s", text, d)
	}
	return v, nil
}

func (d domain) member(text string) (value, bool) {
	switch d.wireType {
	case TypeBoolean:
		text = strings.ToLower(text)
		return value{text: text}, text == "true" || text == "false"
	case TypeString:
		return value{text: text}, d.allows(text)
	case TypeList:
		items := splitList(text)
		stray := slices.ContainsFunc(items, func(item string) bool { return item == "" || !d.allows(item) })
		if d.choices != nil && !stray {
			items = withoutRepeats(items)
		}
		return value{text: strings.Join(items, ",")}, !stray
	case TypeDouble:
		f, err := strconv.ParseFloat(text, 64)
		inRange := f >= float64(d.min) && (f <= float64(d.max) || d.max == math.MaxInt64)
		return value{text: formatReal(f), real: f}, err == nil && inRange && !math.IsInf(f, 0)
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		return integerValue(n), err == nil && n >= d.min && n <= d.max
	}
}

// withoutRepeats keeps a list of choices short enough for any reply.
func withoutRepeats(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (d domain) allows(item string) bool { return d.choices == nil || slices.Contains(d.choices, item) }

func integerValue(n int64) value { return value{text: strconv.FormatInt(n, 10), integer: n} }

// formatReal writes a number as Java does, within the range that settings use.
func formatReal(f float64) string {
	if f >= 1e21 {
		return strings.Replace(strconv.FormatFloat(f, 'E', -1, 64), "+", "", 1)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func splitList(text string) []string {
	if text == "" {
		return nil
	}
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// parseTyped reads a value as a person may have typed it.
func (d domain) parseTyped(typed string) (value, error) {
	text := unquote(strings.TrimSpace(typed))
	switch {
	case d.isNumber():
		text = strings.ReplaceAll(text, "_", "")
		if n, ok := d.applyUnit(text); ok {
			text = strconv.FormatInt(n, 10)
		}
	case d.choices != nil:
		items := splitList(text)
		for i, item := range items {
			if j := slices.IndexFunc(d.choices, func(c string) bool { return strings.EqualFold(c, item) }); j >= 0 {
				items[i] = d.choices[j]
			}
		}
		text = strings.Join(items, ",")
	}
	v, ok := d.member(text)
	if !ok {
		return value{}, fmt.Errorf("%.80q is not %s", strings.TrimSpace(typed), d)
	}
	return v, nil
}

func unquote(text string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}

// These leave out commas, because 1,500 means two different numbers.
var (
	sizePattern  = regexp.MustCompile(`(?i)^(\d+ ?b|\d+(\.\d+)? ?[kmgtp]i?b?)$`)
	countPattern = regexp.MustCompile(`^\d+(\.\d+)?[kKM]$`)
)

// applyUnit converts a number with a unit that suits the domain. A time takes
// no multiplier, so 5m is five minutes and never five million.
func (d domain) applyUnit(text string) (int64, bool) {
	if d.tick != 0 {
		span, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		return int64(span / d.tick), err == nil && span%d.tick == 0
	}
	if d.isSize && sizePattern.MatchString(text) || countPattern.MatchString(text) {
		n, err := humanize.ParseBytes(text)
		return int64(n), err == nil && n <= math.MaxInt64
	}
	return 0, false
}

// ParseSize reads a number of bytes as a person may have typed it: 1000, 1kb,
// 1KiB, 20_000, with or without quotes.
func ParseSize(text string) (int64, error) {
	v, err := int64From(0).bytes().parseTyped(text)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a size such as 1000, 1kb or 1KiB", text)
	}
	return v.integer, nil
}

// String completes the sentence "the value must be".
func (d domain) String() string {
	switch {
	case d.wireType == TypeBoolean:
		return "true or false"
	case d.wireType == TypeString && d.choices == nil:
		return "text"
	case d.wireType == TypeString:
		return "one of " + strings.Join(d.choices, ", ")
	case d.wireType == TypeList && d.choices == nil:
		return "a comma-separated list"
	case d.wireType == TypeList:
		return "a list drawn from " + strings.Join(d.choices, ", ")
	}
	noun := "a whole number"
	if d.wireType == TypeDouble {
		noun = "a number"
	}
	switch {
	case d.min == math.MinInt64:
		return noun
	case d.max == math.MaxInt64:
		return fmt.Sprintf("%s, at least %d", noun, d.min)
	}
	return fmt.Sprintf("%s from %d to %d", noun, d.min, d.max)
}
