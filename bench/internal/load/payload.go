package load

const identitySize = 20

// Payload is what fills a value after its identity. The zero value is random bytes.
type Payload struct {
	// Ratio is how many times smaller a codec should make the values; up to 1 means incompressible.
	Ratio float64
	// Sample, when set, is the content of a file, which values are cut from in turn.
	Sample []byte
}
