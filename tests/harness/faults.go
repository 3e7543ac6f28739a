package harness

import (
	"path/filepath"
	"testing"
)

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

// Lab runs a command of the lab's, such as stop-node.
func Lab(t testing.TB, args ...string) {
	t.Helper()
	Command(t, Root, nil, append([]string{filepath.Join(Root, "tests", "lab", "cluster")}, args...)...)
}
