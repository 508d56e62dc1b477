package bench

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/bench/internal/suite"
)

const (
	// maxSites bounds the idle processes of a sweep over broker settings.
	maxSites       = 8
	releaseTimeout = 20 * time.Second
)

// site is a cluster that is ready for trials.
type site struct {
	target
	*admin
	identity  string
	config    *suite.Config // the one that it was opened for
	security  []kgo.Opt
	startedIn time.Duration // from an empty folder until every broker knew the others

	isWarm    bool
	isSpent   bool // the next trial gets a new one, after faults or with cluster=fresh
	isStirred bool // it has had a trial, and nobody has waited for it to calm down
}

// fleet keeps clusters between trials, so that configurations can be interleaved cheaply.
type fleet struct {
	binary      string
	dir         string
	topicPrefix string
	kafkaHome   string
	security    []kgo.Opt // for running clusters
	metrics     bool      // whether new nodes serve profiles

	sites    []*site                            // the least recently used first
	trials   int                                // how many have had topics
	defaults map[suite.Target]map[string]string // of topic settings, as read back
}

// site returns the cluster for a configuration, starting or reaching it if need be.
func (f *fleet) site(ctx context.Context, c *suite.Config) (*site, error) {
	for _, s := range slices.Clone(f.sites) {
		if s.isSpent {
			if err := f.release(s); err != nil {
				return nil, err
			}
		}
	}
	identity := c.Cluster()
	if i := slices.IndexFunc(f.sites, func(s *site) bool { return s.identity == identity }); i >= 0 {
		s := f.sites[i]
		f.sites = append(slices.Delete(f.sites, i, i+1), s)
		return s, nil
	}
	if len(f.sites) == maxSites {
		// A Kafka goes last, since its successor would need a warm-up.
		i := slices.IndexFunc(f.sites, func(s *site) bool { return s.config.Target != suite.Kafka })
		if err := f.release(f.sites[max(i, 0)]); err != nil {
			return nil, err
		}
	}
	s, err := f.open(ctx, c)
	if err != nil {
		return nil, err
	}
	f.sites = append(f.sites, s)
	return s, nil
}

func (f *fleet) open(ctx context.Context, c *suite.Config) (_ *site, err error) {
	s := &site{identity: c.Cluster(), config: c}
	if c.Reuse == suite.Fresh {
		f.awaitCalm(ctx, s)
	}
	began := time.Now()
	if c.Target.IsRunning() {
		s.target, s.security = runningTarget{string(c.Target), f.topicPrefix}, f.security
	} else if s.target, err = f.startTarget(ctx, c); err != nil {
		return nil, err
	}
	s.startedIn = time.Since(began)
	if s.admin, err = newAdmin(s.bootstrap(), s.security); err != nil {
		return nil, err
	}
	if c.Target.IsRunning() {
		if _, err := s.countBrokers(ctx); err != nil {
			s.close()
			return nil, explainUnreachable(c.Target, err)
		}
	}
	return s, nil
}

func explainUnreachable(t suite.Target, err error) error {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fmt.Errorf("%s refuses the credentials in --client-config: %w", t, err)
	case errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("the certificate of %s does not pass the checks in --client-config: %w", t, err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s closed the connection; if it wants TLS or SASL, check --client-config: %w", t, err)
	}
	return fmt.Errorf("no cluster answers in Kafka's protocol at %s: %w", t, err)
}

// serveMetrics replaces highwater's clusters with ones that serve profiles.
// Those also time each request's stages, which a trial that counts must not pay for.
func (f *fleet) serveMetrics() (err error) {
	f.metrics = true
	for _, s := range slices.Clone(f.sites) {
		if s.config.Target == suite.Highwater {
			err = errors.Join(err, f.release(s))
		}
	}
	return err
}

// check asks each shared Kafka and running cluster whether it can host its configurations, since only it knows.
func (f *fleet) check(ctx context.Context, configs []suite.Config) error {
	for _, c := range configs {
		if c.Target == suite.Highwater || c.Target == suite.Chain || c.Reuse == suite.Fresh {
			continue
		}
		s, err := f.site(ctx, &c)
		if err != nil {
			return err
		}
		brokers, err := s.countBrokers(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Target, err)
		}
		if c.Brokers != 0 && c.Brokers != brokers {
			return InputError{fmt.Errorf("brokers=%d cannot be applied to %s, which is running with %d", c.Brokers, c.Target, brokers)}
		}
		if c.ReplicationFactor > brokers {
			return InputError{fmt.Errorf("replication.factor=%d needs as many brokers, and %s has %d", c.ReplicationFactor, c.Target, brokers)}
		}
		err = s.validateTopic(ctx, &c, f.topicPrefix+"check")
		if errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidPartitions) || errors.Is(err, kerr.PolicyViolation) {
			return InputError{fmt.Errorf("%s refuses the topic's settings: %w", c.Target, err)}
		} else if err != nil {
			return fmt.Errorf("%s would not create a topic: %w", c.Target, err)
		}
	}
	return nil
}

// release gives a cluster up. It takes no context, because it must also work after Ctrl-C.
func (f *fleet) release(s *site) error {
	f.sites = slices.DeleteFunc(f.sites, func(other *site) bool { return other == s })
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	defer s.close()
	return s.release(ctx, s.admin)
}

func (f *fleet) releaseAll() (err error) {
	for len(f.sites) > 0 {
		err = errors.Join(err, f.release(f.sites[0]))
	}
	return err
}
