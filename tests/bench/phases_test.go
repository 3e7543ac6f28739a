package bench

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// phases splits a first deploy at moments that the pods' logs and the API record. The API's are
// whole seconds, so half a second is added to them.
func phases(r *report, e *harness.Ensemble, began, ended time.Time) {
	var shrink, prove string
	for _, pod := range e.Pods("batch.kubernetes.io/job-name") {
		if strings.Contains(pod.Name, "shrink") {
			shrink = pod.Name
		} else {
			prove = pod.Name
		}
	}
	created := func(pod string) time.Time { return e.Pod(pod).CreationTimestamp.Add(time.Second / 2) }
	logged := func(pod, text string) time.Time {
		for line := range strings.Lines(e.Kubectl("logs", pod, "--timestamps")) {
			if stamp, _, _ := strings.Cut(line, " "); strings.Contains(line, text) {
				moment, err := time.Parse(time.RFC3339Nano, stamp)
				require.NoError(e.T, err)
				return moment
			}
		}
		e.T.Fatalf("%s did not log %q", pod, text)
		return time.Time{}
	}
	last := began
	for _, phase := range []struct {
		name string
		end  time.Time
	}{
		{"program and provider", created(shrink)},
		{"Job shrink", created("zk-0")},
		{"scheduling and pod start", logged("zk-0", "order found")},
		{"founder's JVM", logged("zk-0", "- LOOKING")},
		{"election", logged("zk-0", "Have quorum of supporters")},
		{"joiners' JVMs and sync", logged(prove, "adding the voter zk-1")},
		{"reconfig and proof", logged(prove, "proved:")},
		{"end of Job prove, and marker", ended},
	} {
		r.add("  of which "+phase.name+", s", phase.end.Sub(last).Seconds())
		last = phase.end
	}
}
