//go:build amd64 || arm64

package cleaner

// prefetchBytes asks the CPU to start loading n bytes into its cache. It does not
// wait, and cannot fault. Go has no such intrinsic, and a plain load would stall.
//
//go:noescape
func prefetchBytes(start *uint64, n int)
