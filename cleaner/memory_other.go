//go:build !linux

package cleaner

// allocateWords returns zeroed words, which the collector frees.
func allocateWords(n int) (words []uint64, free func(), err error) {
	return make([]uint64, n), func() {}, nil
}
