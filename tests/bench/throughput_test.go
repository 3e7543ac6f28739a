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

// The two ensembles are loaded in turn, and take turns to go first. The first rounds are the JIT's.
func BenchmarkThroughput(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	stock, e := harness.ZooKeeper{Namespace: harness.NewNamespace(b), Set: "zk"}, harness.NewEnsemble(b, "")
	stock.Create("privileged")
	applyBaseline(stock, "", 300)
	up(e.Stack)
	sides, names := []harness.ZooKeeper{stock, e.ZK}, []string{"baseline ", ""}
	for _, z := range sides {
		z.Fill("/load", 40, len(value))
	}
	const warmUp = 8
	for round := range warmUp + 2*rounds() {
		for _, side := range []int{round % 2, 1 - round%2} {
			writes, reads := perSecond(sides[side], 4*time.Second, write), perSecond(sides[side], 2*time.Second, read)
			if round >= warmUp {
				r.add(names[side]+"writes a second", writes)
				r.add(names[side]+"reads a second", reads)
			}
		}
	}
	r.ratio("writes a second", "baseline writes a second", "0.95")
	r.ratio("reads a second", "baseline reads a second", "0.95")
}
