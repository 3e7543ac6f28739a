package harness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/operate"
)

// An Ensemble is an entry of a stack, with a client's view of it.
type Ensemble struct {
	*Stack
	ZK ZooKeeper
}

// NewEnsemble makes a stack with the ensemble zk, which has the given keys. It is not deployed yet.
func NewEnsemble(t testing.TB, keys string) *Ensemble {
	t.Helper()
	return NewStack(t).AddEnsemble("zk", keys)
}

// EnsembleKeys are set on every ensemble, ahead of a test's own.
var EnsembleKeys string

// AddEnsemble adds an ensemble in the test's namespace.
func (s *Stack) AddEnsemble(name, keys string) *Ensemble {
	s.T.Helper()
	e := &Ensemble{s, ZooKeeper{Namespace: s.Namespace, Set: name}}
	e.Set(fmt.Sprintf(`namespace: $NAMESPACE, image: %q, deletionProtection: false, timeout: 4m, resources: {limits: {memory: 512Mi}}`, Image))
	e.Set(EnsembleKeys)
	e.Set(keys)
	return e
}

// Set sets keys of the entry.
func (e *Ensemble) Set(keys string) {
	e.T.Helper()
	e.Edit([]string{"stateful:ensembles", e.ZK.Set}, keys)
}

var (
	editedKey = regexp.MustCompile(`\w+:`)
	previewed sync.Map
)

// Change sets keys and runs an update that must succeed. Previews cost time, so only an edit with a
// key that no test has previewed yet goes through one.
func (e *Ensemble) Change(keys string) string {
	e.T.Helper()
	e.Set(keys)
	fresh := false
	for _, key := range editedKey.FindAllString(keys, -1) {
		_, seen := previewed.LoadOrStore(key, true)
		fresh = fresh || !seen
	}
	if fresh {
		e.Preview()
	}
	return e.Up()
}

// As returns the view of a digest client.
func (e *Ensemble) As(client string) ZooKeeper {
	e.T.Helper()
	z, secret := e.ZK, e.Secret(e.ZK.Set+"-"+client)
	z.Digest = secret["username"] + ":" + secret["password"]
	return z
}

// Wipe destroys members' disks along with their pods.
func (e *Ensemble) Wipe(pods ...string) {
	e.T.Helper()
	for _, pod := range pods {
		e.Kubectl("delete", "pvc", "data-"+pod, "--wait=false")
	}
	e.DeletePods(pods...)
}

// State is what a member says of itself, such as empty or running. A container answers up to a second before the
// kubelet reports that it runs, and the product asks it only from then on.
func (e *Ensemble) State(pod string) string {
	live, err := Kube().CoreV1().Pods(e.Namespace.Name).Get(context.Background(), pod, metav1.GetOptions{})
	if err != nil || !operate.IsRunning(live, "zookeeper") {
		return "silent"
	}
	answer, err := e.TryKubectl("exec", pod, "-c", "zookeeper", "--", "cat", "/stateful/run/status")
	if err != nil {
		return "silent"
	}
	state, _, _ := strings.Cut(answer, " ")
	return state
}

// AwaitState waits until members say the state.
func (e *Ensemble) AwaitState(state string, pods ...string) {
	e.T.Helper()
	for _, pod := range pods {
		Eventually(e.T, pod+" is "+state, func() error { return Expect(e.State(pod) == state, "it is %s", e.State(pod)) })
	}
}

// NoneServes checks that no pod gives clients anything.
func (e *Ensemble) NoneServes(pods ...string) error {
	return Expect(!slices.ContainsFunc(pods, func(pod string) bool { return e.ZK.Mode(pod) != "" }), "one of %v serves", pods)
}

// MoveLeader restarts leaders until one with at least the given ordinal leads.
func (e *Ensemble) MoveLeader(size, ordinal int) {
	e.T.Helper()
	for range 2 * size {
		leader := e.ZK.AwaitQuorum(size)
		if leader >= e.ZK.Member(ordinal) {
			return
		}
		e.DeletePods(leader)
	}
	require.Fail(e.T, "the leader did not move up")
}

// BackUp runs the ensemble's CronJob now, and returns its log.
func (e *Ensemble) BackUp() string { return e.Namespace.BackUp(e.ZK.Set) }
