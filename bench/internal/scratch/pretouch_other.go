//go:build !linux

package scratch

import "context"

// Pretouch does nothing: what it prevents is particular to Linux guests.
func Pretouch(context.Context, int64) (release func(), err error) { return func() {}, nil }
