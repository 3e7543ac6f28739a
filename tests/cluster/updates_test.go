package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// The steps share one ensemble to save time. Each leaves it whole, so each can be run alone.
func TestAnUpdateActsOnTheClusterAsItIsNow(t *testing.T) {
	harness.NeedSoak(t)
	harness.NeedLab(t)
	t.Parallel()
	e := harness.NewEnsemble(t, "storage: {class: fixed, size: 1Gi}")
	e.AddApp("db", "storage: [{mountPath: /data}]")
	e.Up()
	writer, members := e.ZK.Write(""), e.ZK.Members(3)
	refresh := func() { e.Pulumi("up", "--yes", "--skip-preview", "--refresh") }

	e.Subtest("scaled to zero", func(t *testing.T) {
		e.Kubectl("scale", "statefulset", "zk", "--replicas=0")
		e.AwaitRollout("zk")
		refresh()
		e.ZK.RequireQuorum(3)
		writer.Verify(members...)
	})

	e.Subtest("a voter that was removed by hand", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		leader := e.ZK.RequireQuorum(3)
		super := e.ZK
		super.Digest = "super:" + e.Secret("zk-admin")["password"]
		id := map[bool]string{true: "2", false: "3"}[leader == "zk-2"]
		_, err := super.Client("pod/"+leader).IncrementalReconfig(nil, []string{id}, -1)
		require.NoError(t, err)
		e.UpFails("the membership of zk is wrong", "recheck")
		e.Change("recheck: again")
		e.ZK.RequireQuorum(3)
	})

	e.Subtest("a preview writes nothing", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		e.RestoreConfigLater()
		// A refresh or an apply that is not a dry run would show among the field managers.
		written := func() string {
			return e.Kubectl("get", "statefulsets,services,secrets,configmaps,leases", "-o",
				`jsonpath={range .items[*]}{.metadata.name} {.metadata.managedFields[?(@.operation)].manager} {.metadata.annotations}{"\n"}{end}`)
		}
		before := written()
		e.Set("replicas: 5, settings: {maxClientCnxns: 69}, service: {type: NodePort}")
		e.Preview()
		assert.Equal(t, before, written())
	})

	// Between updates Kubernetes rolls the pods, as it does for kubectl rollout restart.
	e.Subtest("a changed template", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		const read = "echo $ZOO_LOG_DIR"
		want := e.Exec("zk-0", read)
		e.Kubectl("set", "env", "statefulset/zk", "ZOO_LOG_DIR=/tmp/drifted")
		e.ZK.AwaitQuorum(3)
		require.Equal(t, "/tmp/drifted", e.Exec("zk-0", read))
		refresh()
		e.ZK.RequireQuorum(3)
		for _, pod := range members {
			assert.Equal(t, want, e.Exec(pod, read), pod)
		}
		writer.Verify(members...)
	})

	requireUntouched := func(t *testing.T, update func()) {
		t.Helper()
		const generation = "jsonpath={.metadata.generation}"
		lives, before := e.Lives(members...), e.Kubectl("get", "statefulset", "zk", "-o", generation)
		update()
		require.Equal(t, before, e.Kubectl("get", "statefulset", "zk", "-o", generation), "the StatefulSet has changed")
		require.Equal(t, lives, e.Lives(members...))
	}
	e.Subtest("a member goes down after an edit has passed its check", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		requireUntouched(t, func() {
			e.Set("settings: {maxClientCnxns: 71}, service: {type: NodePort, nodePort: 80}")
			e.UpFails("not in the valid range")
			e.Set("service: null")
			e.Isolate("zk-0")
			e.ZK.AwaitLeaderAmong(members[1:])
			// A follower that is cut off goes on serving until syncLimit has passed.
			e.Kubectl("wait", "pod/zk-0", "--for=condition=Ready=false", "--timeout", harness.Patience.String())
			e.UpFails("zk-0 is down")
		})
		writer.Verify("zk-1", "zk-2")
	})

	e.Subtest("the member is back", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		e.Change("settings: {maxClientCnxns: 71}")
		e.ZK.RequireQuorum(3)
		for _, pod := range members {
			assert.Contains(t, e.ZK.Ask(pod, "conf"), "maxClientCnxns=71")
		}
		writer.Verify(members...)
	})

	e.Subtest("a target leaves an edit out", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		e.RestoreConfigLater()
		claims := e.UIDs("pvc")
		requireUntouched(t, func() {
			e.Set("settings: {maxClientCnxns: 72}, storage: {class: fixed, size: 1Gi}, replicas: 1")
			e.Pulumi("up", "--yes", "--skip-preview", "--target", "**:StatefulSet::db")
			e.Set("replicas: 3, storage: {class: standard, size: 1Gi, replace: true}")
			e.SetApp("db", "labels: {edited: again}")
			e.Pulumi("up", "--yes", "--skip-preview", "--target", "**:PodDisruptionBudget::db")
		})
		assert.Equal(t, claims, e.UIDs("pvc"))
		e.ZK.RequireQuorum(3)
	})

	e.Subtest("a claim that no pod has is deleted, and then edited", func(t *testing.T) {
		e.Kubectl("scale", "statefulset", "db", "--replicas=0")
		e.Kubectl("delete", "pvc", "data-db-0")
		e.SetApp("db", "annotations: {edit: one}")
		const remedy = "the claim data-db-0 has been deleted; run pulumi up --refresh"
		e.PreviewFails(remedy)
		e.UpFails(remedy)
		refresh()
		e.AwaitRollout("db")
		assert.Equal(t, "one", e.Kubectl("get", "pvc", "data-db-0", "-o", "jsonpath={.metadata.annotations.edit}"))
		assert.Len(t, e.Pods("pulumi-stateful/app=db"), 1)
	})

	e.Subtest("a Service and a StatefulSet are deleted, and then edited", func(t *testing.T) {
		e.Exec("db-0", "echo kept >/data/file")
		e.Kubectl("delete", "service/db", "statefulset/db", "--cascade=foreground")
		e.SetApp("db", "labels: {edit: two}")
		e.PreviewFails("update of resource", `"db" not found`)
		refresh()
		assert.Equal(t, "two", e.Kubectl("get", "service", "db", "-o", "jsonpath={.metadata.labels.edit}"))
		assert.Equal(t, "kept", e.Exec("db-0", "cat /data/file"))
	})

	e.Subtest("a claim is deleted", func(t *testing.T) {
		e.ZK.AwaitQuorum(3)
		e.Wipe("zk-0", "db-0")
		e.ZK.AwaitQuorum(3)
		e.AwaitRollout("db")
		refresh()
		e.ZK.RequireQuorum(3)
		writer.Verify(members...)
		e.RequireSettled()
	})
}

func TestAnUpdateSaysWhatBecameOfTheData(t *testing.T) {
	t.Parallel()
	e := harness.NewEnsemble(t, `replicas: 1, backup: {claim: backups, schedule: "0 0 1 1 *"}`)
	e.Up()
	e.Claim("backups")
	e.ZK.Put("/backed-up", "value")
	e.BackUp()
	loseEverything := func() {
		e.Wipe("zk-0")
		e.AwaitState("empty", "zk-0")
		e.Kubectl("delete", "configmap", "zk-founded")
	}
	const ignored = "nothing was restored"

	e.Subtest("restore on an ensemble that holds data", func(t *testing.T) {
		e.RestoreConfigLater()
		e.ZK.Put("/later", "kept")
		output := e.Change("restore: {claim: backups}")
		assert.Regexp(t, "warning: .*"+ignored, output)
		assert.Contains(t, output, "restore in place")
		assert.NotContains(t, e.Up(), ignored)
		e.ZK.RequireValue("/later", "kept")
	})

	e.Subtest("no edit to an ensemble that is down", func(t *testing.T) {
		e.Up()
		loseEverything()
		e.UpFails("is down", "recheck")
		require.NoError(t, e.NoneServes("zk-0"))
		e.Set("recheck: empty")
		e.Pulumi("up", "--yes")
		e.ZK.RequireQuorum(1)
	})

	e.Subtest("restore in place", func(t *testing.T) {
		loseEverything()
		assert.NotContains(t, e.Change("restore: {claim: backups}"), ignored)
		e.ZK.RequireValue("/backed-up", "value")
	})

	e.Subtest("destroy leaves the namespace that the stack made", func(t *testing.T) {
		e.Change("restore: null")
		e.ZK.Put("/kept", "value")
		objects := e.UIDs("namespace/"+e.Name, "pvc/data-zk-0")
		e.Destroy()
		require.Equal(t, objects, e.UIDs("namespace/"+e.Name, "pvc/data-zk-0"))
		e.Up()
		e.ZK.RequireValue("/kept", "value")
	})
}

func TestDestroyLeavesANamespaceThatWasThereBefore(t *testing.T) {
	t.Parallel()
	s := harness.NewStack(t)
	s.Create("privileged")
	s.Claim("theirs")
	state := func() string {
		return s.Kubectl("get", "namespace/"+s.Name, "pvc/theirs", "-o", `jsonpath={range .items[*]}{.metadata.uid} {.metadata.deletionTimestamp} {end}`)
	}
	before := state()
	s.AddApp("app", "")
	s.Up()
	s.Destroy()
	assert.Equal(t, before, state())
	assert.Contains(t, s.Kubectl("get", "namespace", s.Name, "--show-labels"), "pod-security.kubernetes.io/enforce=privileged")
}
