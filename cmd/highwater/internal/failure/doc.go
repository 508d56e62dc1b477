// Package failure holds only tests and benchmarks. They build the highwater
// program, run clusters of its processes under load from franz-go, and kill,
// pause, isolate and starve them.
//
// The tests of a cut network and of a full disk run in network and mount
// namespaces of their own, so the host's are left alone. They need Linux,
// util-linux, iproute2, and root or user namespaces. Without those they are
// skipped, unless HIGHWATER_REQUIRE_NAMESPACES is set: then they fail.
//
// The benchmarks use the default broker settings. Give them a number of rounds:
//
//	go test -run '^$' -bench Failover -benchtime 6x ./cmd/highwater/internal/failure
package failure
