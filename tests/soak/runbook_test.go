package soak

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

func TestADeletedAdminSecretIsMadeAgain(t *testing.T) {
	needSoak(t)
	e := harness.NewEnsemble(t, "")
	e.Up()
	writer, members, old := e.ZK.Write(""), e.ZK.Members(3), e.Secret("zk-admin")
	lives := e.Lives(members...)
	e.Kubectl("delete", "secret", "zk-admin")
	e.Pulumi("refresh", "--yes")

	t.Log("a new Secret does not make it a first deploy, so a shrink is still judged first")
	e.Set("replicas: 1, timeout: 10s")
	e.UpFails("Gave up")
	require.NotEqual(t, old, e.Secret("zk-admin"))
	require.Equal(t, lives, e.Lives(members...))

	e.Set("replicas: 3, timeout: 4m")
	top := e.Pod("zk-2").UID
	up := e.Start()
	harness.Eventually(t, "the top pod has restarted", func() error {
		uid, _ := e.TryKubectl("get", "pod", "zk-2", "-o", "jsonpath={.metadata.uid}")
		return harness.Expect(uid != string(top), "not yet")
	})
	e.DeletePods("zk-0", "zk-1")
	require.NoError(t, up.Wait(), up.Output())
	writer.Verify(members...)
}

func TestAnEnsembleWithNoDiskLeftIsRestoredInPlace(t *testing.T) {
	needSoak(t)
	e := harness.NewEnsemble(t, `backup: {claim: backups, schedule: "@yearly"}`)
	e.Up()
	e.Claim("backups")
	writer, members := e.ZK.Write(""), e.ZK.Members(3)
	writer.Stop()
	e.BackUp()
	e.Wipe(members...)
	e.AwaitState("empty", members...)
	e.Kubectl("delete", "configmap", "zk-founded")
	e.Change("restore: {claim: backups}")
	e.ZK.RequireQuorum(3)
	writer.Find(e.ZK, writer.Acked(), members...)
}

func TestJobsRunAgainUnderEachKindOfAutoNaming(t *testing.T) {
	needSoak(t)
	for _, naming := range []string{
		`{mode: verbatim}`,
		`{mode: disabled, providers: {kubernetes: {resources: {"kubernetes:batch/v1:Job": {mode: default}}}}}`,
	} {
		e := harness.NewEnsemble(t, "replicas: 1")
		e.Edit(nil, `"pulumi:autonaming": `+naming)
		e.Up()
		writer, objects := e.ZK.Write(""), e.UIDs("statefulset/zk", "pvc/data-zk-0")
		e.Change("replicas: 3")
		e.ZK.RequireQuorum(3)
		writer.Verify(e.ZK.Members(3)...)
		writer.Stop()
		assert.Equal(t, objects, e.UIDs("statefulset/zk", "pvc/data-zk-0"), naming)
	}
}
