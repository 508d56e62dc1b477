package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
)

const absolutePath = `(?:^|[\s="'(,:])(/[\w.-]+/[\w./-]*)`

// commonHosts are names that every result holds for other reasons.
var commonHosts = []string{"", "localhost", "highwater", "kafka", "linux"}

// checkAnonymous finds an absolute path or the host's name in a run's text, packed or not.
// The harness keeps both out; this is the last look before a run becomes public.
func checkAnonymous(run fs.FS, host string) error {
	pattern := absolutePath
	if !slices.Contains(commonHosts, host) {
		pattern += `|\b(` + regexp.QuoteMeta(host) + `)\b`
	}
	private := regexp.MustCompile(pattern)
	return eachFile(run, ".", func(name string, content []byte) error {
		switch path.Ext(name) {
		case ".zip":
			archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return checkAnonymous(archive, host)
		case ".json", ".csv":
			if found := private.FindSubmatch(content); found != nil {
				return fmt.Errorf("%s holds %q, a path or the name of this machine", name, bytes.Join(found[1:], nil))
			}
		}
		return nil
	})
}
