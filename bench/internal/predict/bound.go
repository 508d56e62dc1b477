package predict

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Bound is the values that a check allows.
type Bound struct {
	low, high float64
	strict    bool // its finite end is not allowed
}

var mathematicalSigns = strings.NewReplacer("≥", ">=", "≤", "<=")

// ParseBound reads "= N", "> N", ">= N", "< N", "<= N" or "A to B".
func ParseBound(text string) (Bound, error) {
	plain := mathematicalSigns.Replace(strings.TrimSpace(text))
	rest := strings.TrimLeft(plain, "<=>")
	operator := plain[:len(plain)-len(rest)]
	from, to, isRange := strings.Cut(rest, " to ")
	n, ok := number(from)
	switch {
	case !ok:
	case isRange:
		if high, ok := number(to); ok && operator == "" && n <= high {
			return Bound{low: n, high: high}, nil
		}
	case operator == "=":
		return Bound{low: n, high: n}, nil
	case operator == ">" || operator == ">=":
		return Bound{low: n, high: math.Inf(1), strict: operator == ">"}, nil
	case operator == "<" || operator == "<=":
		return Bound{low: math.Inf(-1), high: n, strict: operator == "<"}, nil
	}
	return Bound{}, fmt.Errorf("%.80q is not a bound: write = N, > N, >= N, < N, <= N or A to B, with A the lesser", text)
}

func number(text string) (float64, bool) {
	v, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}

func (b Bound) exact() bool { return b.low == b.high }

func (b Bound) above(v float64) bool { return v < b.low || b.strict && v == b.low }

func (b Bound) below(v float64) bool {
	return v > b.high || b.strict && v == b.high && !math.IsInf(v, 1)
}

// Allows reports whether the value meets the bound.
func (b Bound) Allows(v float64) bool { return !b.above(v) && !b.below(v) }

// Ends returns the least and the greatest value of the bound. One may be infinite.
func (b Bound) Ends() (low, high float64) { return b.low, b.high }
