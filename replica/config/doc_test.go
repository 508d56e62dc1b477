package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/settings.md")

var typeNames = map[Type]string{
	TypeBoolean: "boolean", TypeString: "string", TypeInt: "int", TypeShort: "short",
	TypeLong: "long", TypeDouble: "double", TypeList: "list",
}

func TestSettingsPageMatchesTheTable(t *testing.T) {
	const path, marker = "../../docs/settings.md", "<!-- The rest is generated: go test ./replica/config -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), marker)
	want := prose + marker + markdownTables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/settings.md is stale: run go test ./replica/config -update")
	}
}

func markdownTables() string {
	var page strings.Builder
	brief := strings.NewReplacer("a whole number, ", "", "a whole number ", "", "a comma-separated ", "", "a number", "decimal")
	live := map[scope]string{dynamic: "yes", clusterOnly: "cluster-wide"}
	for _, section := range table {
		fmt.Fprintf(&page, "\n## %s\n\n| Broker | Topic | Default | Values | Live | Meaning |\n|---|---|---|---|---|---|\n", section.title)
		for _, s := range section.settings {
			if s.Extension {
				s.Help += " *Not in Kafka.*"
			}
			fmt.Fprintf(&page, "| %s | %s | %s | %s | %s | %s |\n",
				code(s.Name), code(s.TopicName), markdownDefault(s), brief.Replace(s.domain.String()), live[s.scope], s.Help)
		}
	}
	return page.String()
}

func markdownDefault(s Setting) string {
	n := defaults[s.Name].integer
	switch {
	case s.Default == "" && s.fallback != "":
		return "from " + code(s.fallback)
	case s.Default == never || defaults[s.Name].real > 1e300:
		return "no limit"
	case s.domain.isSize && n >= 1<<20 && n%(1<<20) == 0:
		return strings.Replace(humanize.IBytes(uint64(n)), ".0", "", 1)
	}
	return code(s.Default)
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
