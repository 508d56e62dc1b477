//go:build !linux

package scratch

import "errors"

// CanEvict says whether Evict works on this system.
const CanEvict = false

// Evict would drop a file from the page cache.
func Evict(string) error { return errors.ErrUnsupported }
