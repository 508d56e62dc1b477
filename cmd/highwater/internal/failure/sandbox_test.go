package failure

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

const requireVariable = "HIGHWATER_REQUIRE_NAMESPACES"

func inSandbox() bool { return os.Getenv(programVariable) != "" }

// sandbox runs the calling test in a child process that has its own network,
// mounts and process ids, all of which end with it. It reports whether this is
// that child.
func sandbox(t *testing.T, tools ...string) bool {
	t.Helper()
	if inSandbox() {
		run(t, "ip", "link", "set", "lo", "up")
		return true
	}
	if err := checkSandbox(tools); err != nil {
		if os.Getenv(requireVariable) != "" {
			t.Fatalf("%s is set, but: %v", requireVariable, err)
		}
		t.Skip(err)
	}
	noteSources()
	self, err := os.Executable()
	testkit.Must(t, err)
	child := unshared(self, "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout="+(5*patience).String())
	child.Env = append(os.Environ(), programVariable+"="+program)
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("in the sandbox: %v\n%s", err, out)
	}
	return false
}

func checkSandbox(tools []string) error {
	for _, tool := range append(tools, "unshare", "ip") {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	if out, err := unshared("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot create namespaces: %w: %s", err, out)
	}
	return nil
}

func unshared(command ...string) *exec.Cmd {
	args := []string{"--net", "--mount", "--propagation=private", "--pid", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	return exec.Command("unshare", append(args, command...)...)
}

// run runs a command that changes the sandbox's network or mounts.
func run(t *testing.T, command ...string) {
	t.Helper()
	if !inSandbox() {
		t.Fatalf("%q would change the host", command)
	}
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v: %s", command, err, out)
	}
}
