package load

import (
	"fmt"
	"strconv"
	"strings"
)

// Keys is how record keys are drawn. The zero value gives records no key.
type Keys struct {
	Count int64 // distinct keys
	Zipf  bool  // otherwise uniform
}

const maxKeys = 1_000_000_000

// ParseKeys reads "none", "uniform:N" or "zipf:N".
func ParseKeys(text string) (Keys, error) {
	if text == "none" {
		return Keys{}, nil
	}
	kind, number, _ := strings.Cut(text, ":")
	count, err := strconv.ParseInt(strings.ReplaceAll(number, "_", ""), 10, 64)
	if kind != "uniform" && kind != "zipf" || err != nil || count < 1 || count > maxKeys {
		return Keys{}, fmt.Errorf("keys is %q, and must be none, uniform:N or zipf:N with N from 1 to %d", text, maxKeys)
	}
	return Keys{Count: count, Zipf: kind == "zipf"}, nil
}

// String is the form that ParseKeys reads.
func (k Keys) String() string {
	switch {
	case k.Count == 0:
		return "none"
	case k.Zipf:
		return fmt.Sprint("zipf:", k.Count)
	}
	return fmt.Sprint("uniform:", k.Count)
}
