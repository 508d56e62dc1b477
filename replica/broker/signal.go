package broker

// signal is a wake-up that waits for its receiver, in a channel of capacity one.
type signal chan struct{}

// Changed leaves the wake-up. It implements replica.Watcher.
func (s signal) Changed() {
	select {
	case s <- struct{}{}:
	default:
	}
}
