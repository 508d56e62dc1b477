//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// Each client here would retry for a minute or more if it took the refusal for a passing fault.
func TestToolsNameWhatIsUnsupported(t *testing.T) {
	t.Parallel()
	b := trio.at(t)
	b.write(b.createTopic("unsupported", 1), 1, numbered("v", 1))
	plan := filepath.Join(t.TempDir(), "plan.json")
	testkit.Must(t, os.WriteFile(plan, []byte(`{"version":1,"partitions":[{"topic":"unsupported","partition":0,"replicas":[1]}]}`), 0o600))
	for _, c := range []struct {
		name    string
		command command
		says    string
	}{
		{"transactions in kcat", b.kcat("-P -t unsupported -X transactional.id=t").reading([]string{"v"}), `not support transactions`},
		{"transactions in Java", b.tool("producer-perf-test --topic unsupported --num-records 1 --record-size 1 --throughput -1 --transactional-id t"), `not support transactions`},
		{"transactions in Python", b.python("transact", "unsupported"), `coordinator with type 1 .*UnsupportedVersionError`},
		{"static members in kcat", b.kcat("-G static -X group.instance.id=i -e unsupported"), `JoinGroup failed: .*not supported`},
		{"static members in Java", b.tool("console-consumer --topic unsupported --group static --command-property group.instance.id=i"), `unset field group.instance.id`},
		{"the KIP-848 protocol", b.tool("console-consumer --topic unsupported --command-property group.protocol=consumer"), `does not support the new CONSUMER group protocol`},
		{"share groups", b.tool("console-share-consumer --topic unsupported"), `does not support the share group protocol`},
		{"reassignment", b.tool("reassign-partitions --execute --reassignment-json-file", plan), `does not support \w+_PARTITION_REASSIGNMENTS`},
		{"ACLs", b.tool("acls --list"), `does not support DESCRIBE_ACLS`},
		{"SASL", b.kcat("-L -m 1 -X security.protocol=sasl_plaintext -X sasl.mechanism=PLAIN -X sasl.username=u -X sasl.password=p"), `SASL Handshake not supported`},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.command.t = t
			c.command.tryUntil(c.says).prints(c.says).neverPrints("TimeoutException|Timed out")
		})
	}
}

func TestFranzGivesUpOnTransactions(t *testing.T) {
	t.Parallel()
	err := trio.at(t).client(kgo.TransactionalID("t")).BeginTransaction()
	if err == nil || !strings.Contains(err.Error(), "UNSUPPORTED_VERSION") {
		t.Errorf("got %v", err)
	}
}
