package load

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// sharpenSleep makes sleep precise on the calling goroutine until it calls restore.
// The thread is handed back and not left to exit, which would kill any child
// process that it had started with a parent-death signal.
func sharpenSleep() (restore func()) {
	runtime.LockOSThread()
	// If this is refused, sleeps run 50 µs late and the reported lateness shows it.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	return func() {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) // 0 is the thread's default
		runtime.UnlockOSThread()
	}
}

// sleep may return early. It avoids time.Sleep, which rounds up to a millisecond in an idle process.
func sleep(d time.Duration) {
	length := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&length, nil)
}
