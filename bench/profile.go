package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"runtime/pprof"
	"time"

	"github.com/google/pprof/profile"

	"github.com/highwater-log/highwater/bench/result"
)

const profileTimeout = 30 * time.Second

// runProfiles gives each configuration that lacks them one more trial, for its profiles alone.
func (r *runner) runProfiles(ctx context.Context) error {
	if err := r.clusters.serveMetrics(); err != nil {
		return err
	}
	for i := range r.plan.Configs {
		if have, err := result.ReadProfiles(r.dir, i+1); err != nil {
			return err
		} else if have.Generator != nil || r.search != nil && !r.isAnswer(i) {
			continue
		}
		r.say(fmt.Sprintf("Profiling configuration %d of %d. %s", i+1, len(r.plan.Configs), r.manifest.Label(i+1)))
		profiles, err := r.profile(ctx, i)
		if err == nil {
			err = r.results.AddProfiles(i+1, profiles)
		}
		if err != nil {
			return fmt.Errorf("profiling configuration %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *runner) profile(ctx context.Context, index int) (result.Profiles, error) {
	config := &r.plan.Configs[index]
	s, err := r.readySite(ctx, config)
	if err != nil {
		return result.Profiles{}, err
	}
	p := &profiler{addresses: s.profileAddresses()}
	defer p.close()
	t := r.clusters.newTrial(s, config, 1)
	t.windowStart, t.windowEnd = p.start, p.stop
	o, err := t.run(ctx)
	if err != nil {
		return result.Profiles{}, err
	}
	if o.Invalid != "" {
		return result.Profiles{}, errors.New(o.Invalid)
	}
	return p.collect()
}

// profiler takes CPU profiles of this process and of some nodes, over one window.
type profiler struct {
	addresses []string
	nodes     []*net.TCPConn
	generator bytes.Buffer
	err       error
}

// start asks each node for a profile that is longer than any window.
func (p *profiler) start() {
	for _, address := range p.addresses {
		conn, err := net.DialTimeout("tcp", address, profileTimeout)
		if err == nil {
			p.nodes = append(p.nodes, conn.(*net.TCPConn))
			_, err = io.WriteString(conn, "GET /debug/pprof/profile?seconds=100000 HTTP/1.1\r\nHost: node\r\n\r\n")
		}
		p.err = errors.Join(p.err, err)
	}
	p.err = errors.Join(p.err, pprof.StartCPUProfile(&p.generator))
}

// stop half closes each connection, upon which Go's handler sends what it has.
// A window's length is not known beforehand, and an HTTP client cannot do this.
func (p *profiler) stop() {
	for _, conn := range p.nodes {
		p.err = errors.Join(p.err, conn.CloseWrite())
	}
	pprof.StopCPUProfile()
}

func (p *profiler) collect() (profiles result.Profiles, err error) {
	if p.err != nil {
		return profiles, p.err
	}
	for i, conn := range p.nodes {
		taken, err := receiveProfile(conn)
		if err != nil {
			return profiles, fmt.Errorf("node %d: %w", i+1, err)
		}
		profiles.Nodes = append(profiles.Nodes, taken)
	}
	profiles.Generator, err = withoutPaths(&p.generator)
	return profiles, err
}

func (p *profiler) close() {
	for _, conn := range p.nodes {
		conn.Close()
	}
}

func receiveProfile(conn net.Conn) ([]byte, error) {
	if err := conn.SetDeadline(time.Now().Add(profileTimeout)); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	return withoutPaths(response.Body)
}

// withoutPaths keeps only the base names of a profile's programs and sources.
func withoutPaths(r io.Reader) ([]byte, error) {
	p, err := profile.Parse(r)
	if err != nil {
		return nil, err
	}
	for _, m := range p.Mapping {
		m.File = path.Base(m.File)
	}
	for _, f := range p.Function {
		f.Filename = path.Base(f.Filename)
	}
	var out bytes.Buffer
	err = p.Write(&out)
	return out.Bytes(), err
}
