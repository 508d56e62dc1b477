// Package cleaner compacts logs: it removes each record that a later one with the
// same key supersedes, and tombstones whose time has come.
//
// [Clean] makes one pass over one log, with no clock or randomness of its own, and
// no goroutine unless it is allowed them. A [Pool] runs passes in the background
// under one throttle. The rules and guarantees are in docs/compaction.md.
package cleaner
