//go:build !linux

package load

import "time"

func sharpenSleep() (restore func()) { return func() {} }

func sleep(d time.Duration) { time.Sleep(d) }
