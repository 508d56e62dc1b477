package broker_test

import (
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func (c *cluster) metricsAddress() string { return loopback(c.port + 10) }

func (c *cluster) get(path string) string {
	c.t.Helper()
	resp, err := http.Get("http://" + c.metricsAddress() + path)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		c.t.Fatalf("GET %s: %s, %v", path, resp.Status, err)
	}
	return string(body)
}

func (c *cluster) metric(series string) float64 {
	c.t.Helper()
	match := regexp.MustCompile(`(?m)^highwater_` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(c.get("/metrics"))
	if match == nil {
		c.t.Fatalf("there is no metric %s", series)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		c.t.Fatal(err)
	}
	return value
}

// startObserved starts brokers 1 and 2, and serves the metrics of the first.
func startObserved(t *testing.T, settings ...string) *cluster {
	c := startCluster(t, 0)
	c.settings = append(settings, "metrics.listener="+c.metricsAddress())
	c.start(1)
	c.settings = settings
	c.start(2)
	c.awaitBrokers()
	return c
}

func TestMetricsFollowWhatTheBrokerDoes(t *testing.T) {
	t.Parallel()
	c := startObserved(t)
	c.createTopic("t", []int32{1, 2}, "flush.messages=1")
	conn, value := c.dial(1), strings.Repeat("x", 100_000)
	conn.produce("t", acksAll, value)
	conn.wantValues("t", value)
	c.stop(2)
	conn.produce("t", 1, "missed")
	if lag := c.metric("follower_lag_max_records"); lag != 1 {
		t.Errorf("the stopped follower lags by %v", lag)
	}
	c.start(2)
	c.awaitPartition("t", 1, 1, 2)

	for series, want := range map[string]float64{
		"controller_active": 1, "elections_total": 1, "isr_shrinks_total": 1, "isr_expansions_total": 1, "partitions_led": 1,
		`produce_stage_seconds_count{stage="append"}`: 2, `produce_stage_seconds_count{stage="replicas"}`: 1,
		`produce_stage_seconds_count{stage="fsync"}`: 2, `request_seconds_count{request="Fetch"}`: 1,
	} {
		if got := c.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	large := []string{`bytes_in_total{listener="client"}`, `bytes_out_total{listener="client"}`}
	if runtime.GOOS == "linux" {
		large = append(large, `bytes_sendfile_total{listener="client"}`, `bytes_sendfile_total{listener="replication"}`)
	}
	for _, series := range large {
		if got := c.metric(series); got < float64(len(value)) {
			t.Errorf("%s is only %v", series, got)
		}
	}
	if profile := c.get("/debug/pprof/goroutine?debug=1"); !strings.Contains(profile, "netio") {
		t.Error("the goroutine profile does not show the listeners")
	}
}
