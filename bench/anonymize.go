package bench

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/highwater-log/highwater/bench/internal/suite"
)

var (
	addressPattern = regexp.MustCompile(`(\[[0-9a-fA-F:.]+\]|\b[A-Za-z][\w.-]*|\b\d+(\.\d+){3}):\d{2,5}\b|\blookup [^\s:]+`)
	folderPattern  = regexp.MustCompile(`(^|[\s="'(])/[^\s"']*/`)
)

// anonymize makes an error's text fit for a result, which is shared: one line,
// with no host name and no absolute path.
func anonymize(text, scratchDir string) string {
	text = strings.ReplaceAll(text, scratchDir+"/", "")
	text = folderPattern.ReplaceAllString(text, "$1.../")
	text = addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		if suite.Target(address).IsLocal() {
			return address
		}
		return "(address)"
	})
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
