package progress

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestPipedProgressIsOnePlainLineATrial(t *testing.T) {
	var out strings.Builder
	m := Start(&out, 2, time.Minute)
	for _, label := range []string{"acks=1", "acks=all"} {
		m.Begin(label)
		m.End(30*time.Second, "5.0 MB/s")
	}
	m.Stop()
	if !regexp.MustCompile(`^1/2, \w+ left, acks=1: 5.0 MB/s\n2/2, 0s left, acks=all: 5.0 MB/s\n$`).MatchString(out.String()) {
		t.Errorf("got %q", out.String())
	}
}

func TestTimeLeftLearnsFromTheTrialsSoFar(t *testing.T) {
	if left := timeLeft(time.Minute, time.Minute, 3*time.Minute); left != 2*time.Minute {
		t.Errorf("on schedule: %v left", left)
	}
	if left := timeLeft(20*time.Minute, 10*time.Minute, 20*time.Minute); left.Round(time.Minute) != 20*time.Minute {
		t.Errorf("at half speed: %v left", left)
	}
}
