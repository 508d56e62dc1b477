package failure

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because the machine may be loaded.
	patience = time.Minute
	// programVariable passes the program on to a test that runs in a sandbox.
	programVariable = "HIGHWATER_SANDBOXED_PROGRAM"
	// limitsFile, beside a node's settings, holds ulimit commands for its next start.
	limitsFile = "limits"
)

const launcherScript = `#!/bin/sh -e
limits="${2%/*}/` + limitsFile + `"
if [ -f "$limits" ]; then . "$limits"; fi
exec "$0.bin" "$@"
`

// program runs highwater under the limits in the node's limitsFile.
var program = os.Getenv(programVariable)

func TestMain(m *testing.M) {
	if !inSandbox() {
		dir, err := os.MkdirTemp("", "highwater-failure-")
		if err == nil {
			err = build(dir)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			_ = os.RemoveAll(dir)
			os.Exit(1)
		}
		defer os.RemoveAll(dir)
	}
	// A default only. The tests mostly wait, so more can run than there are cores.
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

func build(dir string) error {
	program = filepath.Join(dir, "highwater")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program+".bin", "../..").CombinedOutput(); err != nil {
		return fmt.Errorf("building highwater: %w\n%s", err, out)
	}
	return os.WriteFile(program, []byte(launcherScript), 0o755)
}

// noteSources lists the module's folders. go test records that, and so does not
// reuse a result once the program, which it knows nothing of, has changed.
var noteSources = sync.OnceFunc(func() {
	_ = fs.WalkDir(os.DirFS("../../../.."), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != "." && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
})

// await repeats check until it returns nil.
func await(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		switch {
		case err == nil:
			return
		case t.Failed():
			t.FailNow()
		case time.Now().After(deadline):
			t.Fatalf("after %s: %v", patience, err)
		}
	}
}
