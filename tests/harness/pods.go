package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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
