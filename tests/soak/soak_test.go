package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

func needSoak(t *testing.T) time.Duration {
	if os.Getenv("SOAK") == "" {
		t.Skip("run make soak")
	}
	harness.NeedLab(t)
	length, err := time.ParseDuration(os.Getenv("SOAK"))
	require.NoError(t, err)
	return length
}

// A soak is an ensemble that random steps are done to. Each step may assume that it is whole.
type soak struct {
	*harness.Ensemble
	random *rand.Rand
	writer *harness.Writer
	size   int
	leader string
}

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
	{"kill pulumi", 1, (*soak).killPulumi},
	{"kill pulumi", 1, (*soak).killPulumi},
	{"kubectl scale", 1, func(s *soak) {
		s.Kubectl("scale", "statefulset", "zk", fmt.Sprint("--replicas=", s.otherSize()))
		s.pause(10)
		s.Pulumi("up", "--yes", "--skip-preview", "--refresh")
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
	{"wipe a disk", 3, func(s *soak) { s.Wipe(s.anyMember()) }},
	{"wipe a disk while the others are down", 3, func(s *soak) {
		pod := s.anyMember()
		for _, other := range s.ZK.Members(s.size) {
			if other != pod {
				defer s.Isolate(other)()
			}
		}
		s.Wipe(pod)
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

func (s *soak) killPulumi() {
	size := s.otherSize()
	s.Set(fmt.Sprintf("replicas: %d", size))
	up := s.Start()
	s.pause(16)
	up.Kill()
	s.T.Logf("  killed on the way to %d", size)
	s.resize([]int{size, s.size}[s.random.IntN(2)], "")
}

func TestRandomEditsAndFaultsKeepTheHistoryLinearizable(t *testing.T) {
	length, seed := needSoak(t), rand.Uint64N(1_000_000)
	if given := os.Getenv("SEED"); given != "" {
		var err error
		seed, err = strconv.ParseUint(given, 10, 64)
		require.NoError(t, err)
	}
	t.Logf("repeat with: make soak SEED=%d", seed)
	s := &soak{Ensemble: harness.NewEnsemble(t, "clients: {app: digest}, timeout: null"), random: rand.New(rand.NewPCG(seed, 0)), size: 3}
	s.Up()
	app := s.As("app")
	s.writer = app.Write("/app")
	stop := record(app, 5, seed)

	var deck []step
	count := 0
	for began := time.Now(); time.Since(began) < length; {
		if len(deck) == 0 { // Dealing from a deck brings every step up in turn.
			deck = slices.Clone(steps)
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		next := deck[0]
		if deck = deck[1:]; s.size < next.fewest {
			s.resize(next.fewest, "")
		}
		s.leader = s.ZK.AwaitQuorum(s.size)
		t.Logf("%s: %s, at size %d", time.Since(began).Round(time.Second), next.name, s.size)
		next.do(s)
		count++
		s.ZK.AwaitQuorum(s.size)
		s.writer.Verify(s.ZK.Members(s.size)...)
	}

	h := stop()
	for _, pod := range s.ZK.Members(s.size) {
		for _, path := range registers {
			_, err := h.read(app.Client("pod/"+pod), path)
			require.NoError(t, err)
		}
	}
	t.Logf("%d steps, %d operations, %d of unknown outcome, %d acknowledged creates", count, len(h.ops), len(h.lost), len(s.writer.Acked()))
	require.Equal(t, porcupine.Ok, h.check())
}
