package soak

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

func TestProbesLeaveNoProcessBehind(t *testing.T) {
	needSoak(t)
	e := harness.NewEnsemble(t, "replicas: 1")
	e.Up()
	for range 50 { // Each probe is orphaned, as the kubelet's are, so that the member must reap it.
		e.Exec("zk-0", "for i in 0 1 2 3 4 5 6 7 8 9; do for kind in ready live; do (bash /stateful/scripts/probe.sh $kind &) | cat; done; done")
	}
	count, err := strconv.Atoi(e.Exec("zk-0", "ps -e | wc -l"))
	require.NoError(t, err)
	t.Logf("%d processes after 1,000 probes", count)
	require.Less(t, count, 20)
	require.NotContains(t, e.Exec("zk-0", "ps -eo stat="), "Z")
	require.Less(t, strings.Count(e.Kubectl("logs", "zk-0"), "Processing"), 5, "probes are logged")
}

func TestNoProbeKillsAMemberThatLoadsOrSyncs(t *testing.T) {
	needSoak(t)
	// With so little CPU and patience, a probe that failed during a load would be fatal.
	e := harness.NewEnsemble(t, `resources: {limits: {memory: 1Gi, cpu: 300m}},
		podPatch: {spec: {containers: [{name: zookeeper, livenessProbe: {periodSeconds: 2, failureThreshold: 2}}]}}`)
	e.Up()
	e.ZK.Fill("/bulk", 200_000, 100)
	writer := e.ZK.Write("")
	e.DeletePods(e.ZK.Members(3)...)
	e.ZK.AwaitQuorum(3)
	e.Change("replicas: 4")
	writer.Verify(e.ZK.Members(4)...)
	for _, pod := range e.ZK.Members(4) {
		require.Zero(t, e.Pod(pod).Status.ContainerStatuses[0].RestartCount, pod)
		_, _, err := e.ZK.Client("pod/" + pod).Get("/bulk/199000/199999")
		require.NoError(t, err)
	}
}
