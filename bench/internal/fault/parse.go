package fault

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	maxFaults = 1000
	maxSpan   = 24 * time.Hour
	// A shorter time would be mostly the error of the timer.
	minSpan = time.Millisecond
)

// Parse reads faults that are joined by semicolons or line breaks. Those with
// equal times keep their order.
func Parse(text string) (Schedule, error) {
	var s Schedule
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" || strings.EqualFold(entry, None) {
			continue
		}
		f, err := parseFault(entry)
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", entry, err)
		}
		if s = append(s, f); len(s) > maxFaults {
			return nil, fmt.Errorf("a schedule may have at most %d faults", maxFaults)
		}
	}
	slices.SortStableFunc(s, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return s, nil
}

var (
	looseUnit = regexp.MustCompile(`(\d)\s+(us|µs|ms|s|m|h)\b`)
	tightNode = regexp.MustCompile(`\bnode-?(\d)`)
)

func parseFault(entry string) (f Fault, err error) {
	entry = tightNode.ReplaceAllString(looseUnit.ReplaceAllString(strings.ToLower(entry), "$1$2"), "node $1")
	when, what, ok := strings.Cut(entry, ":")
	if !ok {
		return f, errors.New(`a fault is written as WHEN: WHAT, such as "2s: kill leader"`)
	}
	if f.At, err = parseSpan(strings.TrimSpace(when), 0); err != nil {
		return f, err
	}
	p := parser{words: strings.Fields(what)}
	f.Verb = oneOf(&p, "verb", verbs)
	if f.Verb != Heal && (f.Verb != Restart || len(p.words) > 0) {
		p.subject(&f)
	}
	if f.Verb == Delay || f.Verb == Stutter {
		f.Length = p.span()
	}
	if f.Verb == Stutter {
		f.Every = p.spanAfter("every")
	}
	if f.Verb.Lasts() && len(p.words) > 0 {
		f.For = p.spanAfter("for")
	}
	if len(p.words) > 0 {
		p.fail("%.40q is left over", strings.Join(p.words, " "))
	}
	if p.err != nil && f.Verb != "" {
		return f, fmt.Errorf("%w; the form is %q", p.err, form(f.Verb))
	}
	return f, cmp.Or(p.err, f.contradiction())
}

func (f Fault) contradiction() error {
	switch {
	case f.Verb == Stutter && f.Length >= f.Every:
		return errors.New("a stutter's stop must be shorter than its period; to stop a node for good, use pause")
	case f.Verb == Restart && f.Subject != "" && f.Subject != All && f.Subject != Node:
		return fmt.Errorf(`a node that is down is no longer the %s; write "restart" or "restart node N"`, f.Subject)
	}
	return nil
}

func form(v Verb) string {
	switch v {
	case Heal:
		return "heal"
	case Restart:
		return "restart [node N]"
	case Pause, Isolate:
		return string(v) + " SUBJECT [for 2s]"
	case Stutter:
		return "stutter SUBJECT 20ms every 100ms [for 2s]"
	case Delay:
		return "delay SUBJECT 5ms [for 2s]"
	}
	return string(v) + " SUBJECT"
}

// parser takes words from the front, and keeps the first error.
type parser struct {
	words []string
	err   error
}

func (p *parser) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

func (p *parser) next(what string) string {
	if len(p.words) == 0 {
		p.fail("%s is missing", what)
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func oneOf[T ~string](p *parser, kind string, choices []T) T {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	list := strings.Join(names, ", ")
	word := p.next(fmt.Sprintf("the %s (%s)", kind, list))
	if !slices.Contains(names, word) {
		p.fail("%.40q is not a %s (%s); the nearest is %s", word, kind, list, config.Nearest(word, names))
		return ""
	}
	return T(word)
}

func (p *parser) subject(f *Fault) {
	if f.Subject = oneOf(p, "subject", subjects); f.Subject != Node {
		return
	}
	word := p.next("the node's number")
	id, err := strconv.ParseUint(word, 10, 16)
	if err != nil || id == 0 {
		p.fail("%.40q is not a node's number, which counts from 1", word)
	}
	f.Node = int32(id)
}

func (p *parser) span() time.Duration {
	d, err := parseSpan(p.next("a time"), minSpan)
	p.err = cmp.Or(p.err, err)
	return d
}

func (p *parser) spanAfter(keyword string) time.Duration {
	if word := p.next(strconv.Quote(keyword)); word != keyword {
		p.fail("expected %q, not %.40q", keyword, word)
	}
	return p.span()
}

func parseSpan(text string, least time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < least || d > maxSpan {
		return 0, fmt.Errorf("%.40q is not a time with its unit, from %v to 24h", text, least)
	}
	return d, nil
}
