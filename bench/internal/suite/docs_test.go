package suite

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/suites.md")

func TestManualListsTheSettingsAsTheCodeHasThem(t *testing.T) {
	const path, begin, end = "../../../docs/suites.md", "-update -->\n", "<!-- End of generated text -->"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(manual), begin)
	_, after, _ := strings.Cut(rest, end)

	table := "| Setting | Default | Values | Meaning |\n|---|---|---|---|\n"
	defaults := defaultConfig()
	for _, s := range settings {
		value := s.get(&defaults)
		if value != "" {
			value = "`" + value + "`"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.name, value, s.want, s.help)
	}
	want := before + begin + table + "\n" + end + after
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if string(manual) != want {
		t.Error("docs/suites.md is out of date: run go test ./bench/internal/suite -update")
	}
}
