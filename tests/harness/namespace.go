package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Namespace belongs to one test. It does not exist until something creates it.
type Namespace struct {
	T    testing.TB
	Name string
}

var notInName = regexp.MustCompile(`[^a-z]`)

// NewNamespace picks a name. When the test ends, the namespace is described if it failed, and deleted.
func NewNamespace(t testing.TB) *Namespace {
	NeedCluster(t)
	hint := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	n := &Namespace{t, fmt.Sprintf("test-%.16s-%s", hint, strings.ToLower(rand.Text()[:5]))}
	t.Cleanup(func() {
		if t.Failed() {
			n.describe()
		}
		_ = Kube().CoreV1().Namespaces().Delete(context.Background(), n.Name, metav1.DeleteOptions{})
	})
	return n
}

// Create makes the namespace, with Pod Security enforced at the given level.
func (n *Namespace) Create(level string) {
	n.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}`, n.Name, level))
}

func (n *Namespace) describe() {
	for _, args := range [][]string{{"get", "pods,pvc,jobs,statefulsets", "-o", "wide"}, {"events"}} {
		output, _ := n.TryKubectl(args...)
		n.T.Logf("kubectl %s\n%s", args, output)
	}
	for _, pod := range n.Pods("") {
		output, _ := n.TryKubectl("logs", pod.Name, "--all-containers", "--timestamps", "--tail", "80")
		n.T.Logf("log of %s\n%s", pod.Name, output)
	}
}

// TryKubectl runs kubectl in the namespace.
func (n *Namespace) TryKubectl(args ...string) (string, error) {
	return Kubectl("", append([]string{"-n", n.Name}, args...)...)
}

// Kubectl is TryKubectl for a command that must succeed.
func (n *Namespace) Kubectl(args ...string) string {
	n.T.Helper()
	output, err := n.TryKubectl(args...)
	require.NoError(n.T, err)
	return output
}

// Apply applies a manifest.
func (n *Namespace) Apply(manifest string) {
	n.T.Helper()
	_, err := Kubectl("---\n"+manifest, "-n", n.Name, "apply", "-f", "-")
	require.NoError(n.T, err)
}

// Secret reads a Secret's values.
func (n *Namespace) Secret(name string) map[string]string {
	n.T.Helper()
	secret, err := Kube().CoreV1().Secrets(n.Name).Get(context.Background(), name, metav1.GetOptions{})
	require.NoError(n.T, err)
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values
}

// UIDs names the objects of some kinds with their uids, to show later that none was replaced.
func (n *Namespace) UIDs(kinds ...string) string {
	n.T.Helper()
	return n.Kubectl(append(append([]string{"get"}, kinds...), "-o", "custom-columns=NAME:metadata.name,UID:metadata.uid")...)
}

// Claim creates a claim of the default class.
func (n *Namespace) Claim(name string) {
	n.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`, name))
}
