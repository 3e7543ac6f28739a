package watcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAPodThatIsOutOfDateAndLongUnreadyIsReplaced(t *testing.T) {
	now := time.Now()
	set := appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{UID: "set"}, Status: appsv1.StatefulSetStatus{UpdateRevision: "new"}}
	pod := func(revision string, ready corev1.ConditionStatus, since time.Duration) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Labels:          map[string]string{appsv1.StatefulSetRevisionLabel: revision},
				OwnerReferences: []metav1.OwnerReference{{UID: set.UID, Controller: new(true)}},
			},
			Spec:   corev1.PodSpec{NodeName: "node"},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.NewTime(now.Add(-since))}}},
		}
	}
	heldBack := func(pods ...corev1.Pod) []corev1.Pod {
		return snapshot{now: now, sets: []appsv1.StatefulSet{set}, pods: pods}.heldBack()
	}
	stuck, waiting, crashing, stranger := pod("old", "False", time.Minute), pod("new", "False", time.Minute), pod("new", "False", 0), pod("old", "False", time.Minute)
	crashing.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}}}
	stranger.OwnerReferences = nil

	assert.Equal(t, []corev1.Pod{stuck}, heldBack(stuck, waiting, stranger, pod("old", "True", time.Hour), pod("old", "False", time.Second)))
	assert.Empty(t, heldBack(stuck, crashing), "the new template is no cure")
	set.Generation++
	assert.Empty(t, heldBack(stuck), "the controller has not seen the new template")
}
