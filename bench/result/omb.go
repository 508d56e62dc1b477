package result

// Fate is what became of a key of the OpenMessaging Benchmark's files.
type Fate string

// The fates, each explained in docs/omb.md.
const (
	Honoured      Fate = "honoured"
	Overridden    Fate = "overridden"
	WithoutEffect Fate = "without effect"
)

// OMBKey is a key of a workload or driver file, or a default that stands in for one.
type OMBKey struct {
	Place  string `json:"place"` // such as "driver.yaml:12", or "default"
	Name   string `json:"name"`
	Value  string `json:"value,omitempty"` // left out if it could be a secret or name a host
	Fate   Fate   `json:"fate"`
	Effect string `json:"effect"` // the settings that it became, or why it became none
}
