package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

func BenchmarkZnodes(b *testing.B) {
	harness.NeedLab(b)
	r, e := newReport(b), harness.NewEnsemble(b, "resources: null")
	up(e.Stack)
	stored := 0
	for _, znodes := range []int{20_000, 200_000} {
		e.ZK.Fill(fmt.Sprint("/bulk", znodes), znodes-stored, 100)
		stored = znodes
		for range min(rounds(), 3) {
			pod := e.ZK.Member(2)
			if e.ZK.AwaitQuorum(3) == pod {
				pod = e.ZK.Member(1)
			}
			r.time(fmt.Sprintf("restart at %d znodes", znodes), func() { e.DeletePods(pod); e.AwaitRollout("zk") })
			r.time(fmt.Sprintf("join from an empty disk at %d znodes", znodes), func() { e.Wipe(pod); e.AwaitRollout("zk") })
		}
	}
}

// The container's own count covers its probes. What the runtime spends on starting them is not in it.
func BenchmarkIdleCPU(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	ensembles := map[string]*harness.Ensemble{
		"with probes":    harness.NewEnsemble(b, "replicas: 1"),
		"without probes": harness.NewEnsemble(b, "replicas: 1, podPatch: {spec: {containers: [{name: zookeeper, readinessProbe: null, livenessProbe: null}]}}"),
	}
	used := func(e *harness.Ensemble) float64 {
		micros, err := strconv.ParseFloat(e.Exec("zk-0", `cd /sys/fs/cgroup; awk '/^usage_usec/ {print $2}' cpu.stat 2>/dev/null || awk '{print $1 / 1000}' cpuacct/cpuacct.usage`), 64)
		require.NoError(b, err)
		return micros
	}
	for _, e := range ensembles {
		up(e.Stack)
	}
	const period = 10 * time.Second
	time.Sleep(period)
	for range rounds() {
		before := map[string]float64{}
		for name, e := range ensembles {
			before[name] = used(e)
		}
		time.Sleep(period)
		for name, e := range ensembles {
			r.add("idle member "+name+", millicores", (used(e)-before[name])/1000/period.Seconds())
		}
	}
}

// For each syncLimit: whether full load makes a member lose its leader, and how long it takes to
// replace a leader that falls silent.
func BenchmarkSyncLimit(b *testing.B) {
	harness.NeedLab(b)
	r := newReport(b)
	for _, limit := range []int{1, 2, 3} {
		e := harness.NewEnsemble(b, fmt.Sprintf("settings: {syncLimit: %d}", limit))
		up(e.Stack)
		clients := newLoad(e.ZK, 100_000)
		elections := func() (count int) {
			for _, pod := range e.ZK.Members(3) {
				count += strings.Count(e.Kubectl("logs", pod), "- LOOKING")
			}
			return count
		}
		before := elections()
		clients.perSecond(b, 20*time.Second, write)
		r.add(fmt.Sprintf("syncLimit %d: elections in 20 s of full load", limit), float64(elections()-before))
		for range min(rounds(), 3) {
			leader := e.ZK.AwaitQuorum(3)
			heal := e.Isolate(leader)
			r.time(fmt.Sprintf("syncLimit %d: until another leads", limit), func() { e.ZK.AwaitLeaderAmong(harness.Others(e.ZK.Members(3), leader)) })
			heal()
		}
		remove(e.Namespace)
	}
}
