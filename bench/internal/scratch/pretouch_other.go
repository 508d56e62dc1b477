//go:build !linux

package scratch

// Pretouch does nothing: what it prevents is particular to Linux guests.
func Pretouch(int64) (release func(), err error) { return func() {}, nil }
