//go:build !linux

package scratch

import "context"

// Pretouched does nothing: what it prevents is particular to Linux guests.
type Pretouched struct{}

// Ensure does nothing.
func (*Pretouched) Ensure(context.Context, int64) error { return nil }

// Release does nothing.
func (*Pretouched) Release() {}
