package live

// Signal is a wake-up that waits for its receiver, in a channel of capacity one.
type Signal chan struct{}

// Changed leaves the wake-up. It implements Watcher.
func (s Signal) Changed() {
	select {
	case s <- struct{}{}:
	default:
	}
}
