// Package cleaner compacts logs: it removes each record that a later one with the
// same key supersedes, and tombstones whose time has come.
//
// [Assess] says whether a log needs it. [Clean] makes one pass over one log, with
// no goroutine, clock or randomness of its own. A [Pool] runs passes in the
// background under one throttle. The rules and guarantees are in docs/compaction.md.
package cleaner
