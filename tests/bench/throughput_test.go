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

type operation func(session *zk.Conn, path string) error

var (
	value           = make([]byte, 100)
	write operation = func(session *zk.Conn, path string) error { _, err := session.Set(path, value, -1); return err }
	read  operation = func(session *zk.Conn, path string) error { _, _, err := session.Get(path); return err }
)

// A load is 32 clients, spread over three members, each with a znode below /load.
type load []*zk.Conn

func newLoad(z harness.ZooKeeper, znodes int) (l load) {
	z.Fill("/load", znodes, len(value))
	for i := range 32 {
		l = append(l, z.Client("pod/"+z.Member(i%3)))
	}
	return l
}

func (l load) perSecond(b *testing.B, period time.Duration, do operation) float64 {
	var count atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for i, session := range l {
		running.Go(func() {
			for path := fmt.Sprintf("/load/0/%d", i+1); time.Since(began) < period; count.Add(1) {
				if err := do(session, path); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	return float64(count.Load()) / time.Since(began).Seconds()
}

// The two ensembles take short turns, so that both meet the same noise. The first rounds are the JIT's.
func BenchmarkThroughput(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	stock, e := harness.ZooKeeper{Namespace: harness.NewNamespace(b), Set: "zk"}, harness.NewEnsemble(b, "")
	stock.Create("privileged")
	applyBaseline(stock, "", 300)
	up(e.Stack)
	theirs, ours := newLoad(stock, 40), newLoad(e.ZK, 40)
	const warmUp, turns, turn = 5, 10, 500 * time.Millisecond
	for round := range warmUp + rounds() {
		compare := func(name string, do operation) {
			var baseline, product float64
			for range turns {
				baseline += theirs.perSecond(b, turn, do) / turns
				product += ours.perSecond(b, turn, do) / turns
			}
			if round >= warmUp {
				r.add("baseline "+name, baseline)
				r.add(name, product)
			}
		}
		compare("writes a second", write)
		compare("reads a second", read)
	}
	r.ratio("writes a second", "baseline writes a second", "0.95")
	r.ratio("reads a second", "baseline reads a second", "0.95")
}
