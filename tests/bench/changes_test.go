package bench

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

func up(s *harness.Stack) { s.Pulumi("up", "--yes", "--skip-preview") }

func remove(n *harness.Namespace) {
	n.Kubectl("delete", "statefulsets", "--all", "--cascade=foreground")
}

// faults takes the measures that are the same for both.
func faults(r *report, who string, z harness.ZooKeeper, roll func()) {
	r.add(who+"idle memory, MiB", idleMemory(z))
	writer := z.Write("")
	defer writer.Stop()
	stall := func(name string, do func(leader string)) {
		leader := z.AwaitQuorum(3)
		writer.TakeStall()
		do(leader)
		z.AwaitQuorum(3)
		r.add(who+"stall "+name+", s", writer.TakeStall().Seconds())
	}
	stall("in a roll", func(string) { roll() })
	stall("when the leader is deleted", func(leader string) { z.DeletePods(leader) })
	stall("when all are deleted", func(string) { z.DeletePods(z.Members(3)...) })
}

// idleMemory is the anonymous memory of every process in a member, which leaves out shared files.
func idleMemory(z harness.ZooKeeper) float64 {
	kib, err := strconv.ParseFloat(z.Exec("zk-1", `cat /proc/[0-9]*/smaps_rollup 2>/dev/null | awk '/^Pss_Anon/ {sum += $2} END {print sum}'`), 64)
	require.NoError(z.T, err)
	return kib / 1024
}

func BenchmarkChanges(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	for range rounds() {
		z := harness.ZooKeeper{Namespace: harness.NewNamespace(b), Set: "zk"}
		z.Create("privileged")
		r.time("baseline install", func() { applyBaseline(z, tunedFlags, 300) })
		faults(r, "baseline ", z, func() { r.time("baseline roll", func() { applyBaseline(z, tunedFlags, 301) }) })
		remove(z.Namespace)

		e := harness.NewEnsemble(b, "")
		update(r, e, "install", ofInstall)
		faults(r, "", e.ZK, func() {
			e.Set("settings: {maxClientCnxns: 301}")
			update(r, e, "roll", nil)
		})
		writer := e.ZK.Write("")
		resize := func(size int, phases []phase) {
			name := fmt.Sprintf("resize to %d", size)
			e.Set(fmt.Sprint("replicas: ", size))
			update(r, e, name, phases)
			r.add("stall in "+name+", s", writer.TakeStall().Seconds())
		}
		resize(5, ofGrowth)
		resize(3, nil)
		writer.Stop()
		remove(e.Namespace)
	}
	r.ratio("install, s", "baseline install, s", "1.6")
	r.ratio("resize to 5, s", "baseline install, s", "1.5")
	r.ratio("resize to 3, s", "baseline install, s", "1")
	for _, measure := range [][2]string{{"roll, s", "1.2"}, {"stall in a roll, s", "1.1"}, {"stall when the leader is deleted, s", "1.25"},
		{"stall when all are deleted, s", "1"}, {"idle memory, MiB", "1.25"}} {
		r.ratio(measure[0], "baseline "+measure[0], measure[1])
	}
}
