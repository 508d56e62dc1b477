package netio

import (
	"bytes"
	"testing"
)

func TestASenderFinishesWhatTheSocketCannotTakeAtOnce(t *testing.T) {
	conn := serve(t, NewServer(testOptions()), echo).dial(t)
	sender, err := NewSender(conn, testOptions().Limits)
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{1, 2 << 20, 1} {
		payload := bytes.Repeat([]byte("frame"), size)
		if err := sender.Send(framed(payload)); err != nil {
			t.Fatal(err)
		}
		if got := mustRead(t, conn); !bytes.Equal(got, payload) {
			t.Fatalf("sent %d bytes, and %d came back", len(payload), len(got))
		}
	}
}
