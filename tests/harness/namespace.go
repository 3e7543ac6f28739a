package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// TryExec runs a shell script in a pod's first container.
func (n *Namespace) TryExec(pod, script string) (string, error) {
	return n.TryKubectl("exec", "-q", pod, "--", "sh", "-c", script)
}

// Exec is TryExec for a script that must succeed.
func (n *Namespace) Exec(pod, script string) string {
	n.T.Helper()
	return n.Kubectl("exec", "-q", pod, "--", "sh", "-c", script)
}

// Pods lists the pods that a selector matches.
func (n *Namespace) Pods(selector string) []corev1.Pod {
	list, err := Kube().CoreV1().Pods(n.Name).List(context.Background(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(n.T, err)
	return list.Items
}

// Pod reads one pod.
func (n *Namespace) Pod(name string) *corev1.Pod {
	n.T.Helper()
	pod, err := Kube().CoreV1().Pods(n.Name).Get(context.Background(), name, metav1.GetOptions{})
	require.NoError(n.T, err)
	return pod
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

// Lives identifies each pod's present run, to show later that none was restarted.
func (n *Namespace) Lives(pods ...string) (lives []string) {
	n.T.Helper()
	for _, name := range pods {
		pod := n.Pod(name)
		lives = append(lives, fmt.Sprint(name, " ", pod.UID, " ", pod.Status.ContainerStatuses[0].RestartCount))
	}
	return lives
}

// IsReady reports whether a pod takes traffic.
func IsReady(pod corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// AwaitRollout waits until a StatefulSet has exactly its pods, all current and ready. The lab's
// provider may report an update as done before it has begun.
func (n *Namespace) AwaitRollout(name string) {
	n.T.Helper()
	Eventually(n.T, name+" has rolled out", func() error {
		set, err := Kube().AppsV1().StatefulSets(n.Name).Get(context.Background(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pods := n.Pods(metav1.FormatLabelSelector(set.Spec.Selector))
		for _, pod := range pods {
			if !IsReady(pod) || pod.Labels["controller-revision-hash"] != set.Status.UpdateRevision {
				return fmt.Errorf("%s is not ready at the new revision", pod.Name)
			}
		}
		return Expect(set.Status.ObservedGeneration == set.Generation && len(pods) == int(*set.Spec.Replicas), "it has %d pods", len(pods))
	})
}

// DeletePods deletes the pods, and waits until they are gone.
func (n *Namespace) DeletePods(names ...string) {
	n.T.Helper()
	old := map[types.UID]bool{}
	for _, name := range names {
		old[n.Pod(name).UID] = true
	}
	for _, name := range names {
		require.NoError(n.T, Kube().CoreV1().Pods(n.Name).Delete(context.Background(), name, metav1.DeleteOptions{}))
	}
	Eventually(n.T, "the pods are gone", func() error {
		for _, pod := range n.Pods("") {
			if old[pod.UID] {
				return fmt.Errorf("%s is still there", pod.Name)
			}
		}
		return nil
	})
}

// AwaitLog waits until a pod's log holds the text.
func (n *Namespace) AwaitLog(pod, text string) {
	n.T.Helper()
	Eventually(n.T, pod+" logs "+text, func() error {
		output, err := n.TryKubectl("logs", pod)
		return Expect(strings.Contains(output, text), "it does not (%v)", err)
	})
}

// Isolate drops all of a pod's traffic until the returned function is called, or the test ends.
func (n *Namespace) Isolate(pod string) (heal func()) {
	return n.fault("isolate", n.Pod(pod).Status.PodIP)
}

// MuteDNS is Isolate for DNS alone.
func (n *Namespace) MuteDNS(pod string) (heal func()) {
	return n.fault("mute-dns", n.Pod(pod).Status.PodIP)
}

func (n *Namespace) fault(kind, address string) func() {
	Lab(n.T, kind, address)
	heal := func() { Lab(n.T, "heal", address) }
	n.T.Cleanup(heal)
	return heal
}

// Run runs a shell script to its end in a pod of its own, with each claim at /claims/NAME.
func (n *Namespace) Run(image string, user int, script string, claims ...string) string {
	n.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"}, Spec: corev1.PodSpec{
		RestartPolicy:   corev1.RestartPolicyNever,
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(user)), RunAsGroup: new(int64(user)), FSGroup: new(int64(user))},
		Containers:      []corev1.Container{{Name: "run", Image: image, Command: []string{"sh", "-ec", strings.ReplaceAll(script, "$", "$$")}}},
	}}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: claim, MountPath: "/claims/" + claim})
	}
	pod, err := Kube().CoreV1().Pods(n.Name).Create(context.Background(), pod, metav1.CreateOptions{})
	require.NoError(n.T, err)
	Eventually(n.T, "the script has ended", func() error {
		pod = n.Pod(pod.Name)
		return Expect(pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed, "it is %s", pod.Status.Phase)
	})
	output := n.Kubectl("logs", pod.Name)
	require.Equal(n.T, corev1.PodSucceeded, pod.Status.Phase, output)
	n.DeletePods(pod.Name)
	return output
}

// Claim creates a claim of the default class.
func (n *Namespace) Claim(name string) {
	n.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`, name))
}
