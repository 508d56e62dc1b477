package verify

// Compaction checks that a compacted log holds each key's last value and
// nothing else. Keys are numbered from 0, and a record is known by a
// fingerprint other than 0. It takes eight bytes a key.
type Compaction struct {
	last       []uint64
	keys, kept int64
	stale      int64
}

// NewCompaction returns a check for keys below the given number.
func NewCompaction(keys int64) *Compaction {
	return &Compaction{last: make([]uint64, keys)}
}

// Before notes the next record of the log as it was before compaction.
func (c *Compaction) Before(key int64, fingerprint uint64) {
	if c.last[key] == 0 {
		c.keys++
	}
	c.last[key] = fingerprint
}

// After notes a record of the compacted log.
func (c *Compaction) After(key int64, fingerprint uint64) {
	if c.last[key] != fingerprint {
		c.stale++
		return
	}
	c.last[key] = 0 // so that a second copy cannot stand in for another key
	c.kept++
}

// Result counts the keys whose last value is gone, and the records that should have gone.
func (c *Compaction) Result() (missing, stale int64) {
	return c.keys - c.kept, c.stale
}
