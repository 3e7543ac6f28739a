package soak

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// An etcd is examples/etcd, in a stack of its own. It stays on the nodes while the ensemble's steps run.
type etcd struct {
	*harness.Database
	soak *soak
	size int
	// acked has the writes of all its steps.
	acked []string
}

// onEtcd runs a step under a writer. None runs between steps, since a power cut would end it and its record.
func onEtcd(do func(*etcd)) func(*soak) {
	return func(s *soak) {
		if s.etcd == nil {
			s.etcd = &etcd{Database: harness.NewDatabase(s.T, harness.Etcd, nil), soak: s, size: 3}
			s.etcd.Up()
		}
		e := s.etcd
		e.awaitWhole()
		writer := e.StartWriter()
		do(e)
		e.acked = append(e.acked, writer.Stop()...)
		e.verify()
	}
}

func (e *etcd) awaitWhole() {
	e.AwaitRollout(e.Name)
	e.AwaitMembers(e.size)
}

func (e *etcd) verify() {
	e.awaitWhole()
	e.RequireWrites(e.acked, e.FirstMembers(e.size)...)
	e.T.Logf("  etcd's %d members have all %d acknowledged writes", e.size, len(e.acked))
}

// The example's writer needs the first three members.
func (e *etcd) otherSize() int {
	sizes := slices.DeleteFunc([]int{3, 4, 5}, func(size int) bool { return size == e.size })
	return sizes[e.soak.random.IntN(len(sizes))]
}

func (e *etcd) setRollingEdit() { e.Set(fmt.Sprintf("annotations: {edit: step-%d}", e.soak.dealt)) }

func (e *etcd) roll() {
	pods := e.FirstMembers(e.size)
	lives := e.Lives(pods...)
	e.setRollingEdit()
	e.Up()
	requireRestarted(e.Namespace, lives, pods)
}

func (e *etcd) resize(size int, update func()) {
	e.T.Logf("  etcd from %d to %d", e.size, size)
	e.deleteStaleClaims()
	e.Set(fmt.Sprint("replicas: ", size))
	update()
	e.size = size
	require.Len(e.T, e.Pods("pulumi-stateful/app="+e.Name), size)
}

// deleteStaleClaims does what an update asks for before it grows onto the claims of members that have left.
func (e *etcd) deleteStaleClaims() {
	var replicas int
	_, err := fmt.Sscan(e.Kubectl("get", "statefulset", e.Name, "-o", "jsonpath={.spec.replicas}"), &replicas)
	require.NoError(e.T, err)
	for _, pod := range e.FirstMembers(5)[replicas:] {
		const mark = "jsonpath={.metadata.annotations.pulumi-stateful/left}"
		if e.Kubectl("get", "pvc", "data-"+pod, "--ignore-not-found", "-o", mark) != "" {
			e.Kubectl("delete", "pvc", "data-"+pod)
		}
	}
}

// killUpdate kills a resize with a roll. The next update finishes the roll, and finishes or undoes the resize.
func (e *etcd) killUpdate() {
	size, lives := e.otherSize(), e.Lives(e.FirstMembers(e.size)...)
	e.deleteStaleClaims()
	e.setRollingEdit()
	e.Set(fmt.Sprint("replicas: ", size))
	up := e.Start()
	e.AwaitHolder(e.Name, anUpdate)
	e.soak.kill(up)
	e.T.Logf("  etcd on the way to %d: %v", size, up.Wait())
	e.resize([]int{size, e.size}[e.soak.random.IntN(2)], e.upAfterKill)
	requireRestarted(e.Namespace, lives, e.FirstMembers(e.size))
}

// upAfterKill refreshes if it is asked to, since a killed shrink leaves the stale claims in the state.
func (e *etcd) upAfterKill() {
	if output, err := e.TryPulumi("up", "--yes", "--skip-preview"); err != nil {
		require.Regexp(e.T, `the claim data-etcd-[34] has been deleted; run pulumi up --refresh`, output)
		e.T.Log("  it asks for a refresh")
		e.Pulumi("up", "--yes", "--skip-preview", "--refresh")
	}
}
