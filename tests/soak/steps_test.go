package soak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

type step struct {
	name string
	// fewest is the smallest ensemble that is meant to survive it.
	fewest int
	do     func(*soak)
}

var steps = []step{
	{"resize", 1, func(s *soak) { s.resize(s.otherSize(), "") }},
	{"resize", 1, func(s *soak) { s.resize(s.otherSize(), "") }},
	{"resize and roll", 1, func(s *soak) { s.resize(s.otherSize(), s.restartingEdit()) }},
	{"roll", 1, func(s *soak) { s.Change(s.restartingEdit()) }},
	{"kill pulumi", 1, func(s *soak) { s.disturb("", s.kill) }},
	{"kill pulumi in a roll", 1, func(s *soak) { s.disturb(s.restartingEdit(), s.kill) }},
	{"mute a member's DNS in an update", 3, func(s *soak) { s.disturb("", s.onMember(s.MuteDNS)) }},
	{"cut off a member in an update", 3, func(s *soak) { s.disturb(s.restartingEdit(), s.onMember(s.Isolate)) }},
	{"interrupt pulumi in a roll", 1, func(s *soak) {
		s.disturb(s.restartingEdit(), func(up *harness.Process) {
			s.pause(20)
			_ = up.Interrupt()
		})
	}},
	{"cut pulumi off from the API server", 1, func(s *soak) {
		s.disturb("", func(*harness.Process) {
			s.pause(10)
			defer s.cutAPI()()
			s.pause(15)
		})
	}},
	{"a failed update, then another edit", 1, func(s *soak) {
		// The lab reaches no registry, which is an error that an update waits on until its timeout.
		s.Set(`image: "lab/absent:1", timeout: 40s`)
		s.UpFails("lab/absent:1")
		s.resize(s.otherSize(), fmt.Sprintf("image: %q, timeout: null", harness.Image))
	}},
	{"refresh", 1, (*soak).refresh},
	{"add a client", 1, (*soak).addClient},
	{"rename a client", 1, (*soak).renameClient},
	{"remove a client", 1, (*soak).removeClient},
	{"two at once: an update during a command", 3, (*soak).updateDuringCommand},
	{"two at once: a command during an update", 3, (*soak).commandDuringUpdate},
	{"restore a subtree from a claim", 1, (*soak).restoreFromClaim},
	{"restore a subtree from a repository", 1, (*soak).restoreFromRepository},
	{"etcd: roll", 1, onEtcd((*etcd).roll)},
	{"etcd: resize", 1, onEtcd(func(e *etcd) { e.resize(e.otherSize(), func() { e.Up() }) })},
	{"etcd: kill pulumi", 1, onEtcd((*etcd).killUpdate)},
	{"restart by the plugin", 3, func(s *soak) { s.plugin.Run("restart", "zk") }},
	{"damage a log, and replace the disk", 3, func(s *soak) {
		pod := s.anyMember()
		s.Exec(pod, "kill -STOP $(cat /stateful/run/jvm); cd /data/stateful/version-2; "+
			"for log in log.*; do [ ! -e $log ] || printf XXXX | dd of=$log bs=1 seek=20 conv=notrunc; done")
		s.DeletePods(pod)
		s.ZK.AwaitLeaderAmong(s.ZK.Members(s.size))
		s.writer.Verify(harness.Others(s.ZK.Members(s.size), pod)...)
		s.plugin.Run("replace-disk", pod, "--yes")
	}},
	{"replace every claim", 3, func(s *soak) {
		s.moves++
		for ordinal := s.size; ordinal < 9; ordinal++ { // They would keep the old class.
			s.Kubectl("delete", "pvc", fmt.Sprint("data-zk-", ordinal), "--ignore-not-found")
		}
		s.Change(fmt.Sprintf("storage: {size: 1Gi, class: %s, replace: true}", []string{"standard", "fixed"}[s.moves%2]))
	}},
	{"kubectl scale", 1, func(s *soak) {
		s.Kubectl("scale", "statefulset", "zk", fmt.Sprint("--replicas=", s.otherSize()))
		s.pause(10)
		s.repairDrift()
	}},
	{"delete the leader", 1, func(s *soak) { s.DeletePods(s.leader) }},
	{"delete all pods", 1, func(s *soak) { s.DeletePods(s.ZK.Members(s.size)...) }},
	{"cut off the leader", 1, func(s *soak) {
		defer s.Isolate(s.leader)()
		s.pause(20)
	}},
	{"restart without DNS", 1, func(s *soak) {
		pod := s.anyMember()
		defer s.MuteDNS(pod)()
		s.Exec(pod, "kill -KILL $(cat /stateful/run/jvm)")
		s.pause(20)
	}},
	{"cut a node's power", 1, func(s *soak) {
		node := strconv.Itoa(2 + s.random.IntN(2))
		harness.Lab(s.T, "stop-node", node)
		defer harness.Lab(s.T, "start-node", node)
		s.pause(20)
	}},
	{"drain a node", 1, func(s *soak) {
		node := s.Pod(s.anyMember()).Spec.NodeName
		defer s.Kubectl("uncordon", node)
		// The budget may hold a second member there, whose disk keeps the first from moving.
		_, _ = s.TryKubectl("drain", node, "--pod-selector", "pulumi-stateful/app=zk", "--delete-emptydir-data", "--timeout=8s")
	}},
	{"wipe a disk", 3, func(s *soak) { s.wipe(s.anyMember()) }},
	{"wipe a disk while the others are down", 3, func(s *soak) {
		pod := s.anyMember()
		for _, other := range s.ZK.Members(s.size) {
			if other != pod {
				defer s.Isolate(other)()
			}
		}
		s.wipe(pod)
		s.AwaitState("empty", pod)
	}},
}

// pause is part of the fault: how long it lasts.
func (s *soak) pause(mostSeconds int) {
	time.Sleep(time.Duration(s.random.IntN(mostSeconds*1000)) * time.Millisecond)
}

func (s *soak) anyMember() string { return s.ZK.Member(s.random.IntN(s.size)) }

func (s *soak) otherSize() int {
	sizes := slices.DeleteFunc([]int{1, 1, 2, 3, 3, 3, 4, 5, 5, 6, 7, 9}, func(size int) bool { return size == s.size })
	return sizes[s.random.IntN(len(sizes))]
}

func (s *soak) restartingEdit() string {
	return []string{
		fmt.Sprintf("settings: {snapCount: %d}", 200+s.random.IntN(2000)),
		fmt.Sprintf("resources: {limits: {memory: %dMi}}", 400+s.random.IntN(200)),
		fmt.Sprintf("image: %q", []string{harness.Image, harness.OldImage}[s.random.IntN(2)]),
	}[s.random.IntN(3)]
}

func (s *soak) resize(size int, keys string) {
	s.T.Logf("  %d to %d %s", s.size, size, keys)
	s.Change(fmt.Sprintf("replicas: %d, %s", size, keys))
	s.size = size
	s.ZK.RequireQuorum(size)
}

// wipe leaves drift: Kubernetes makes the claim again, without what Pulumi had put on the old one.
func (s *soak) wipe(pod string) {
	s.Wipe(pod)
	s.drifted = true
}

func (s *soak) repairDrift() {
	s.Pulumi("up", "--yes", "--skip-preview", "--refresh")
	s.drifted = false
}

// refresh must find nothing but what a wipe has left, and repair that in place. Seed 2 comes here after two wipes.
func (s *soak) refresh() {
	if s.drifted {
		kept := func() string { return s.UIDs("pods,pvc", "-l", "pulumi-stateful/app=zk") }
		before := kept()
		require.GreaterOrEqual(s.T, strings.Count(before, "zk-"), 2*s.size)
		s.repairDrift()
		require.Equal(s.T, before, kept(), "the members' pods and claims")
	}
	s.RequireSettled()
}

// disturb does something to an update, which may then end in any way. The next one finishes or undoes its resize.
func (s *soak) disturb(keys string, fault func(*harness.Process)) {
	size := s.otherSize()
	s.Set(fmt.Sprintf("replicas: %d, %s", size, keys))
	up := s.Start()
	fault(up)
	s.T.Logf("  on the way to %d %s: %v", size, keys, up.Wait())
	s.resize([]int{size, s.size}[s.random.IntN(2)], "")
}

func (s *soak) kill(up *harness.Process) {
	s.pause(20)
	up.Kill()
}

// onMember aims a fault at member 0, which every size has, a while into an update.
func (s *soak) onMember(fault func(pod string) (heal func())) func(*harness.Process) {
	return func(*harness.Process) {
		s.pause(4)
		for _, pod := range s.Pods("statefulset.kubernetes.io/pod-name=zk-0") {
			if pod.Status.PodIP != "" && pod.DeletionTimestamp == nil {
				defer fault(pod.Name)()
			}
		}
		s.pause(20)
	}
}
