// Package netio moves length-prefixed frames over TCP with as few system calls
// and copies as it can. It knows nothing of topics.
//
// A [Reader] hands over all the frames that arrived together, in a pooled
// buffer that an idle connection does not hold. A [Conn] sends replies in the
// order they were reserved, whichever goroutine finishes them; replies that are
// ready together share a write, and the file ranges in them leave by sendfile.
// No caller ever waits for a slow peer: what the socket does not take at once
// is left to a goroutine of the connection's own.
package netio
