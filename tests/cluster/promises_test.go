package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/compat"
	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

var (
	destructive = regexp.MustCompile(`(?m)^\s*(\+-|--|-) ?(kubernetes:\S+): \((replace|delete).*\n.*\n?.*urn=\S*::(\S+)\]`)
	// An update replaces these whenever it has anything to do.
	transient = regexp.MustCompile(`:Job:|-plan\]|-proof\]`)
)

// deployOld deploys the program in a directory, stores data, and switches to today's program. It
// returns what an update would then destroy, and a function that runs it and checks the data.
func deployOld(t *testing.T, dir string) (destroyed []string, upgrade func()) {
	old := filepath.Join(dir, "program")
	harness.Command(t, dir, nil, "go", "build", "-ldflags=-s -w", "-o", old, ".")
	e := harness.NewStackOf(t, "stateful", old).AddEnsemble("zk", "replicas: 1, clients: {app: digest}")
	e.AddApp("db", "storage: [{mountPath: /data}], ports: [80], probes: {readiness: {exec: {command: [true]}}}, secretEnv: {A: a}")
	e.Up()
	e.AwaitRollout("db")
	app := e.As("app")
	app.Put("/app/kept", "value")
	e.Exec("db-0", "echo row >/data/table")
	objects := e.UIDs("statefulsets,pvc,services,secrets")

	e.UseProgram("stateful", harness.Build(t, "."))
	for _, step := range destructive.FindAllString(e.Preview().StdOut, -1) {
		if !transient.MatchString(step) {
			destroyed = append(destroyed, step)
		}
	}
	return destroyed, func() {
		e.Up()
		e.AwaitRollout("db")
		assert.Equal(t, objects, e.UIDs("statefulsets,pvc,services,secrets"))
		app.RequireValue("/app/kept", "value")
		assert.Equal(t, "row", e.Exec("db-0", "cat /data/table"))
	}
}

func TestAnUpgradeReplacesAndLosesNothing(t *testing.T) {
	harness.NeedCluster(t)
	t.Parallel()
	olds := map[string]string{}
	for _, commit := range compat.Releases() {
		olds[commit] = compat.Checkout(t, commit)
	}
	if len(olds) == 0 {
		olds["another script"] = compat.Pretend(t, "zookeeper/scripts/member.sh", "\n", "\n# As it once was.\n")
	}
	for name, dir := range olds {
		t.Run(name, func(t *testing.T) {
			destroyed, upgrade := deployOld(t, dir)
			require.Empty(t, destroyed)
			upgrade()
		})
	}
}

func TestTheUpgradeCheckCanFail(t *testing.T) {
	harness.NeedCluster(t)
	t.Parallel()
	destroyed, _ := deployOld(t, compat.Pretend(t, "statefulapp/app.go", "set := r.Add(name,", `set := r.Add(name+"-set",`))
	assert.Contains(t, strings.Join(destroyed, "\n"), "StatefulSet::db-set")
}

func TestTheREADMEsProgramBuildsElsewhereAndDeploys(t *testing.T) {
	harness.NeedCluster(t)
	t.Parallel()
	const module = "github.com/pulumistateful/pulumi-stateful"
	dir, remote, namespace := t.TempDir(), t.TempDir(), harness.NewNamespace(t)
	readme, err := os.ReadFile(filepath.Join(harness.Root, "README.md"))
	require.NoError(t, err)
	_, program, _ := strings.Cut(string(readme), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	program = strings.Replace(program, "Replicas: new(5)", `Replicas: new(1), Image: pulumi.String("`+harness.Image+`"), Namespace: pulumi.String("`+namespace.Name+`")`, 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\n"+program), 0o600))

	// The module comes from git, and its dependencies from the local module cache.
	harness.Command(t, remote, nil, "git", "clone", "-q", "--bare", harness.Root, ".")
	env := []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + remote + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GOSUMDB=off", "GOPROXY=file://" + harness.Command(t, dir, nil, "go", "env", "GOMODCACHE") + "/cache/download",
	}
	harness.Command(t, dir, env, "go", "mod", "init", "example.com/importer")
	harness.Command(t, dir, env, "go", "get", module+"/zookeeper@"+harness.Command(t, remote, nil, "git", "rev-parse", "HEAD"))
	harness.Command(t, dir, env, "go", "build", "-ldflags=-s -w", "-o", "importer", ".")
	requirements, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	require.NoError(t, err)
	assert.NotRegexp(t, "testify|rapid|porcupine|k8s.io/client-go", string(requirements))

	s := harness.NewStackOf(t, "importer", filepath.Join(dir, "importer"))
	s.Up()
	assert.Equal(t, "zk-0."+namespace.Name+".svc.cluster.local:2181", s.Output("connect"))
	z := harness.ZooKeeper{Namespace: namespace, Set: "zk"}
	z.Put("/imported", "value")
	z.RequireValue("/imported", "value")
}
