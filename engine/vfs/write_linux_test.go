package vfs

import (
	"testing"
	"time"
)

func TestOnlyASlowWriteMakesTheNextOnesCautious(t *testing.T) {
	var c caution
	c.observe(0, slowWrite-1)
	if c.applies(slowWrite) {
		t.Error("cautious after a quick write")
	}
	c.observe(time.Second, 2*time.Second)
	if end := 2*time.Second + cautiousSpan; !c.applies(end-1) || c.applies(end) {
		t.Errorf("caution after a slow write does not end at %v", end)
	}
}
