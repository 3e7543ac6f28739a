package bench

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// A phase ends when a pod first logs a text, or when one of the events below befalls it.
type phase struct{ name, pod, end string }

const created, toldToStop, gone = "is created", "is told to stop", "is gone"

// anyLine is a text that every line of a log holds.
const anyLine = ""

var (
	ofInstall = []phase{
		{"program and provider", "zk-0", created},
		{"claims, scheduling and pod start", "zk-0", "command bootstrap"},
		{"JVMs", "zk-0", "- LOOKING"},
		{"election", "zk-0", "- broadcast"},
	}
	ofGrowth = []phase{
		{"program, provider and checks", "zk-4", created},
		{"claims, scheduling and pod start", "zk-4", anyLine},
		{"asking for the leader, and JVMs", "zk-4", "- LOOKING"},
		{"sync", "zk-4", "- broadcast"},
	}
	ofAdoption = []phase{
		{"checks, while the old members serve", "zk-0", toldToStop},
		{"the old pods' end", "zk-0", gone},
		{"the copy, and the new StatefulSet", "zk-0", created},
		{"pod start", "zk-0", anyLine},
		{"comparing the disks, and the JVM", "zk-0", "- LOOKING"},
		{"election", "zk-0", "- broadcast"},
	}
)

// update times one, and splits that time into phases.
func update(r *report, e *harness.Ensemble, name string, phases []phase) {
	stop := watchPods(e.Namespace)
	last := time.Now()
	r.time(name, func() { up(e.Stack) })
	ended, events := time.Now(), stop()
	for _, phase := range phases {
		end, isEvent := events[event{phase.pod, phase.end}]
		if !isEvent {
			end = logged(e.Namespace, phase.pod, phase.end)
		}
		require.NotZero(e.T, end, "the phase %q has no end", phase.name)
		r.add("  "+name+": "+phase.name+", s", end.Sub(last).Seconds())
		last = end
	}
	if phases != nil {
		r.add("  "+name+": membership, ACLs, proof and Pulumi's end, s", ended.Sub(last).Seconds())
	}
}

type event struct{ pod, what string }

// watchPods notes when each event first happens, which the API records only to the second.
func watchPods(n *harness.Namespace) (stop func() map[event]time.Time) {
	api := harness.Kube().CoreV1().Pods(n.Name)
	list, err := api.List(n.T.Context(), metav1.ListOptions{})
	require.NoError(n.T, err)
	watcher, err := api.Watch(n.T.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	require.NoError(n.T, err)
	result := make(chan map[event]time.Time, 1)
	go func() {
		events := map[event]time.Time{}
		for change := range watcher.ResultChan() {
			pod, isPod := change.Object.(*corev1.Pod)
			if !isPod {
				continue
			}
			seen := event{pod: pod.Name}
			switch {
			case change.Type == watch.Added:
				seen.what = created
			case change.Type == watch.Deleted:
				seen.what = gone
			case pod.DeletionTimestamp != nil:
				seen.what = toldToStop
			default:
				continue
			}
			if events[seen].IsZero() {
				events[seen] = time.Now()
			}
		}
		result <- events
	}()
	return func() map[event]time.Time {
		watcher.Stop()
		return <-result
	}
}

func logged(n *harness.Namespace, pod, text string) (moment time.Time) {
	for line := range strings.Lines(n.Kubectl("logs", pod, "--timestamps")) {
		if stamp, _, _ := strings.Cut(line, " "); strings.Contains(line, text) {
			moment, err := time.Parse(time.RFC3339Nano, stamp)
			require.NoError(n.T, err)
			return moment
		}
	}
	return moment
}
