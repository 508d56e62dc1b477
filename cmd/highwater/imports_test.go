package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/highwater-log/highwater/"

// importOrder lists every package. Each may import only those before it.
var importOrder = []string{
	"engine/vfs",
	"engine/record",
	"engine",
	"cleaner",
	"netio",
	"replica/config",
	"replica/internal/peer",
	"replica/internal/isr",
	"replica/internal/meta",
	"replica/internal/controller",
	"replica/internal/group",
	"replica/internal/live",
	"replica/broker",
	"replica/internal/sim",
	"bench/internal/await",
	"bench/internal/sheet",
	"bench/internal/durable",
	"bench/result",
	"bench/internal/link",
	"bench/internal/chain",
	"bench/cluster",
	"bench/internal/verify",
	"bench/internal/fault",
	"bench/internal/inject",
	"bench/internal/load",
	"bench/internal/stats",
	"bench/internal/predict",
	"bench/internal/chart",
	"bench/internal/flame",
	"bench/internal/suite",
	"bench/internal/omb",
	"bench/internal/search",
	"bench/internal/progress",
	"bench/internal/scratch",
	"bench/internal/security",
	"bench/report",
	"bench",
	"bench/internal/publish",
	"cmd/highwater",
	"cmd/highwater/internal/testkit",
	"cmd/highwater/internal/failure",
	"cmd/highwater/internal/interop",
}

// benchMayImport is all of the broker that the harness may use, so that it
// treats highwater as it treats Kafka.
var benchMayImport = []string{"replica/config", "engine/record"}

func TestImportsPointOneWay(t *testing.T) {
	for pkg, imports := range moduleImports(t) {
		rank := slices.Index(importOrder, pkg)
		if rank < 0 {
			t.Errorf("package %s has no place in the layout: add it to importOrder, after all that it imports", pkg)
			continue
		}
		for _, imported := range imports {
			if slices.Index(importOrder, imported) > rank {
				t.Errorf("%s imports %s, which comes after it in importOrder", pkg, imported)
			}
		}
	}
}

func TestHarnessKeepsOutOfTheBroker(t *testing.T) {
	inBench := func(pkg string) bool { return pkg == "bench" || strings.HasPrefix(pkg, "bench/") }
	for pkg, imports := range moduleImports(t) {
		for _, imported := range imports {
			if inBench(pkg) && !inBench(imported) && !slices.Contains(benchMayImport, imported) {
				t.Errorf("%s imports %s, but of the broker it may use only %v", pkg, imported, benchMayImport)
			}
		}
	}
}

// moduleImports maps each package to the module's packages that it imports on
// any platform, tests aside.
func moduleImports(t *testing.T) map[string][]string {
	t.Helper()
	const root = "../.."
	imports := make(map[string][]string)
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != root && (d.Name() == "testdata" || strings.HasPrefix(d.Name(), ".")):
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), root+"/")
		own := imports[pkg]
		for _, spec := range file.Imports {
			full, _ := strconv.Unquote(spec.Path.Value)
			if imported, ok := strings.CutPrefix(full, modulePath); ok && !slices.Contains(own, imported) {
				own = append(own, imported)
			}
		}
		imports[pkg] = own
		return nil
	})
	if err != nil || len(imports["cmd/highwater"]) == 0 {
		t.Fatalf("reading the module's imports: found %v, error %v", imports, err)
	}
	return imports
}
