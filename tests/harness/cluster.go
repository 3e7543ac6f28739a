// Package harness drives the real Pulumi CLI against a real cluster, for tests and benchmarks.
//
// It uses only the cluster that STATEFUL_KUBECONFIG names. Without that, tests are skipped.
package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The cluster, as `make` describes it.
var (
	Kubeconfig = os.Getenv("STATEFUL_KUBECONFIG")
	// InLab is set inside the lab's network, where pods are reachable and faults can be made.
	InLab   = os.Getenv("STATEFUL_IN_LAB") != ""
	Image   = os.Getenv("STATEFUL_IMAGE")
	Busybox = cmp.Or(os.Getenv("STATEFUL_BUSYBOX"), "docker.io/library/busybox:1")
)

// OldImage is the oldest supported ZooKeeper. Only the lab has it.
const OldImage = "lab/zookeeper:3.8.0"

// Patience bounds every wait in a test. It is no measure of speed.
const Patience = 4 * time.Minute

// Root is the checkout.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}()

// Kube returns the client.
var Kube = sync.OnceValue(func() *kubernetes.Clientset {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: Kubeconfig}, nil).ClientConfig()
	if err != nil {
		panic(err)
	}
	config.QPS, config.Burst, config.Timeout, config.WarningHandler = 200, 200, 30*time.Second, rest.NoWarnings{}
	return kubernetes.NewForConfigOrDie(config)
})

// NeedCluster skips the test unless a cluster is named.
func NeedCluster(t testing.TB) {
	t.Helper()
	if Kubeconfig == "" {
		t.Skip("needs a cluster; run make test")
	}
}

// NeedLab skips the test unless it runs in the lab.
func NeedLab(t testing.TB) {
	t.Helper()
	if NeedCluster(t); !InLab {
		t.Skip("needs the lab's images, classes or faults")
	}
}

// Command runs a command that must succeed, in a directory and with more variables.
func Command(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s: %s", args, output)
	return strings.TrimSpace(string(output))
}

// Lab runs a command of the lab's, such as stop-node.
func Lab(t testing.TB, args ...string) {
	t.Helper()
	Command(t, Root, nil, append([]string{filepath.Join(Root, "tests", "lab", "cluster")}, args...)...)
}

// Eventually polls until check passes.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

// Throughout fails as soon as check does within the period.
func Throughout(t testing.TB, period time.Duration, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(period); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		require.NoError(t, check(), what)
	}
}

// Expect turns a condition into an error, for polling.
func Expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Kubectl runs kubectl with the given standard input.
func Kubectl(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	command := exec.CommandContext(ctx, "kubectl", append([]string{"--kubeconfig", Kubeconfig}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output)), err
}
