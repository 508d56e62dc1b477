//go:build !amd64 && !arm64

package cleaner

func prefetchBytes(*uint64, int) {}
