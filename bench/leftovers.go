package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

const claimFile = "topics.json"

// claim is kept in a run's scratch folder, to tell a later run which topics a
// killed one may have left on running clusters.
type claim struct {
	TopicPrefix string
	Targets     []suite.Target
}

var topicPrefixPattern = regexp.MustCompile(`^highwater-[a-z2-7]{12}-$`)

func newClaim(configs []suite.Config) claim {
	c := claim{TopicPrefix: "highwater-" + strings.ToLower(rand.Text()[:12]) + "-"}
	for _, config := range configs {
		if config.Target.IsRunning() && !slices.Contains(c.Targets, config.Target) {
			c.Targets = append(c.Targets, config.Target)
		}
	}
	return c
}

func (c claim) write(dir string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, claimFile), text, 0o600)
}

// readClaim takes a damaged claim for an empty one, lest its prefix match other people's topics.
func readClaim(dir string) (c claim) {
	text, err := os.ReadFile(filepath.Join(dir, claimFile))
	if err != nil || json.Unmarshal(text, &c) != nil || !topicPrefixPattern.MatchString(c.TopicPrefix) {
		return claim{}
	}
	return c
}

// removeLeftovers removes what killed runs left in dirs. Of running clusters it
// contacts only those that the user has named again.
func removeLeftovers(ctx context.Context, dirs []string, named []suite.Target, security []kgo.Opt, log io.Writer) {
	for _, dir := range dirs {
		for _, folder := range scratch.Abandoned(dir) {
			stale := readClaim(folder.Path)
			for _, target := range stale.Targets {
				if !slices.Contains(named, target) || deleteStaleTopics(ctx, target, security, stale.TopicPrefix) != nil {
					fmt.Fprintf(log, "warning: a killed run may have left topics named %s* on %s\n", stale.TopicPrefix, target)
				}
			}
			if err := folder.Remove(); err != nil {
				fmt.Fprintln(log, "warning: removing the data of a killed run:", err)
			} else {
				fmt.Fprintln(log, "Removed the data of a killed run:", folder.Path)
			}
		}
	}
}

func deleteStaleTopics(ctx context.Context, target suite.Target, security []kgo.Opt, prefix string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	a, err := newAdmin([]string{string(target)}, security)
	if err != nil {
		return err
	}
	defer a.close()
	return a.deleteTopicsLike(ctx, prefix)
}
