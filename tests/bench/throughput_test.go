package bench

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// perSecond runs 32 clients, spread over the members.
func perSecond(z harness.ZooKeeper, period time.Duration, do func(*zk.Conn, string) error) float64 {
	var count atomic.Int64
	var running sync.WaitGroup
	sessions := make([]*zk.Conn, 32)
	for i := range sessions {
		sessions[i] = z.Client("pod/" + z.Member(i%3))
	}
	end := time.Now().Add(period)
	for i, session := range sessions {
		running.Go(func() {
			defer session.Close()
			for time.Now().Before(end) {
				if err := do(session, fmt.Sprintf("/load/0/%d", i+1)); err != nil {
					z.T.Error(err)
					return
				}
				count.Add(1)
			}
		})
	}
	running.Wait()
	return float64(count.Load()) / period.Seconds()
}

var (
	value = make([]byte, 100)
	write = func(session *zk.Conn, path string) error { _, err := session.Set(path, value, -1); return err }
	read  = func(session *zk.Conn, path string) error { _, _, err := session.Get(path); return err }
)

// The two ensembles are warmed up, and then loaded in turn while the other idles.
func BenchmarkThroughput(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	stock, e := harness.ZooKeeper{Namespace: harness.NewNamespace(b), Set: "zk"}, harness.NewEnsemble(b, "")
	stock.Create("privileged")
	applyBaseline(stock, "", 300)
	up(e.Stack)
	for _, z := range []harness.ZooKeeper{stock, e.ZK} {
		z.Fill("/load", 40, len(value))
		perSecond(z, 30*time.Second, write)
		perSecond(z, 10*time.Second, read)
	}
	for range rounds() {
		r.add("baseline writes a second", perSecond(stock, 4*time.Second, write))
		r.add("writes a second", perSecond(e.ZK, 4*time.Second, write))
		r.add("baseline reads a second", perSecond(stock, 3*time.Second, read))
		r.add("reads a second", perSecond(e.ZK, 3*time.Second, read))
	}
	r.ratio("writes a second", "baseline writes a second", "0.95")
	r.ratio("reads a second", "baseline reads a second", "0.95")
}
