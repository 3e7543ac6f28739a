package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// A Stack is one Pulumi stack, with a namespace and a state of its own.
type Stack struct {
	*Namespace
	Dir string
	// Env is the environment of every pulumi command, beyond the test's own.
	Env map[string]string

	auto    auto.Stack
	outputs auto.OutputMap
}

var builds sync.Map

// Build compiles the program in a directory of the checkout, once, and returns the binary's path.
func Build(t testing.TB, dir string) string {
	t.Helper()
	binary := filepath.Join(Root, ".build", "test-"+filepath.Base(filepath.Join("stateful", dir)))
	build, _ := builds.LoadOrStore(dir, sync.OnceValue(func() error {
		command := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")
		command.Dir = filepath.Join(Root, dir)
		output, err := command.CombinedOutput()
		return Expect(err == nil, "building %s: %s", dir, output)
	}))
	require.NoError(t, build.(func() error)())
	return binary
}

// NewStack makes an empty stack of the project's own program.
func NewStack(t testing.TB) *Stack {
	NeedCluster(t)
	return NewStackOf(t, "stateful", Build(t, "."))
}

// NewStackOf makes an empty stack of any program.
func NewStackOf(t testing.TB, project, binary string) *Stack {
	s := &Stack{Namespace: NewNamespace(t), Dir: t.TempDir()}
	s.Env = map[string]string{
		"KUBECONFIG": Kubeconfig, "PULUMI_BACKEND_URL": "file://" + s.Dir, "PULUMI_CONFIG_PASSPHRASE": "test",
		"PULUMI_HOME": filepath.Join(Root, ".build", "pulumi-home"), "PULUMI_SKIP_UPDATE_CHECK": "true",
	}
	s.UseProgram(project, binary)
	workspace, err := auto.NewLocalWorkspace(context.Background(), auto.WorkDir(s.Dir), auto.EnvVars(s.Env))
	require.NoError(t, err)
	s.auto, err = auto.NewStack(context.Background(), "test", workspace)
	require.NoError(t, err)
	return s
}

// UseProgram has later commands run another binary.
func (s *Stack) UseProgram(project, binary string) {
	text := fmt.Sprintf("name: %s\nruntime:\n  name: go\n  options:\n    binary: %s\n", project, binary)
	require.NoError(s.T, os.WriteFile(filepath.Join(s.Dir, "Pulumi.yaml"), []byte(text), 0o600))
}

// SetEnv sets a variable for later commands.
func (s *Stack) SetEnv(key, value string) {
	s.Env[key] = value
	s.auto.Workspace().SetEnvVar(key, value)
}

// File is the stack's config file.
func (s *Stack) File() string { return filepath.Join(s.Dir, "Pulumi.test.yaml") }

// Edit sets the given keys, in YAML, of the map at a path below config. A null removes its key. In
// the text, $NAMESPACE and $BUSYBOX stand for the test's.
func (s *Stack) Edit(path []string, keys string) {
	s.T.Helper()
	var file, given map[string]any
	text, err := os.ReadFile(s.File())
	require.NoError(s.T, err)
	require.NoError(s.T, yaml.Unmarshal(text, &file))
	keys = strings.NewReplacer("$NAMESPACE", s.Name, "$BUSYBOX", Busybox, "\t", " ").Replace(keys)
	require.NoError(s.T, yaml.UnmarshalStrict([]byte("{"+keys+"\n}"), &given))
	node := below(file, append([]string{"config"}, path...)...)
	maps.Copy(node, given)
	maps.DeleteFunc(node, func(_ string, value any) bool { return value == nil })
	text, err = yaml.Marshal(file)
	require.NoError(s.T, err)
	require.NoError(s.T, os.WriteFile(s.File(), text, 0o600))
}

// SetApp sets keys of an app.
func (s *Stack) SetApp(name, keys string) {
	s.T.Helper()
	s.Edit([]string{"stateful:apps", name}, keys)
}

// AddApp adds an app in the test's namespace that idles in busybox, and then sets keys.
func (s *Stack) AddApp(name, keys string) {
	s.T.Helper()
	s.SetApp(name, `namespace: $NAMESPACE, image: "$BUSYBOX", deletionProtection: false, timeout: 3m,
		command: [sh, -c, 'trap exit TERM; sleep 86400 & wait']`)
	s.SetApp(name, keys)
}

// SetSecure stores an encrypted value.
func (s *Stack) SetSecure(path, value string) {
	s.T.Helper()
	require.NoError(s.T, s.auto.SetConfigWithOptions(context.Background(), path, auto.ConfigValue{Value: value, Secret: true}, &auto.ConfigOptions{Path: true}))
}

// Up must succeed, and returns what it printed.
func (s *Stack) Up(opts ...optup.Option) string {
	s.T.Helper()
	result, err := s.auto.Up(context.Background(), opts...)
	require.NoError(s.T, err)
	s.outputs = result.Outputs
	return result.StdOut
}

// UpFails must fail and say each of the texts.
func (s *Stack) UpFails(texts ...string) {
	s.T.Helper()
	_, err := s.auto.Up(context.Background())
	s.requireFailure(err, texts)
}

// PreviewFails is UpFails for a preview.
func (s *Stack) PreviewFails(texts ...string) {
	s.T.Helper()
	_, err := s.auto.Preview(context.Background())
	s.requireFailure(err, texts)
}

// DestroyFails is UpFails for a destroy.
func (s *Stack) DestroyFails(texts ...string) {
	s.T.Helper()
	_, err := s.auto.Destroy(context.Background())
	s.requireFailure(err, texts)
}

func (s *Stack) requireFailure(err error, texts []string) {
	s.T.Helper()
	require.Error(s.T, err)
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			require.FailNow(s.T, fmt.Sprintf("the failure does not say %q", text), err)
		}
	}
}

// Preview must succeed, and returns its diff.
func (s *Stack) Preview() auto.PreviewResult {
	s.T.Helper()
	result, err := s.auto.Preview(context.Background(), optpreview.Diff())
	require.NoError(s.T, err)
	return result
}

// A Step is what an update would do to one resource.
type Step struct {
	Op                 apitype.OpType
	URN                string
	OldState, NewState struct{ Inputs map[string]any }
}

// Steps previews an update, and returns what it would change.
func (s *Stack) Steps() []Step {
	s.T.Helper()
	output, err := s.Command("preview", "--json").Output()
	require.NoError(s.T, err, string(output))
	var preview struct{ Steps []Step }
	require.NoError(s.T, json.Unmarshal(output, &preview))
	return preview.Steps
}

// RequireSettled checks that a preview is empty, both now and after a refresh.
func (s *Stack) RequireSettled() {
	s.T.Helper()
	for _, refresh := range []bool{false, true} {
		if refresh {
			_, err := s.auto.Refresh(context.Background())
			require.NoError(s.T, err)
		}
		result := s.Preview()
		delete(result.ChangeSummary, apitype.OpRead)
		if delete(result.ChangeSummary, apitype.OpSame); len(result.ChangeSummary) > 0 {
			require.FailNow(s.T, fmt.Sprintf("the preview is not empty (after a refresh: %t)", refresh), result.StdOut)
		}
	}
}

// Destroy must succeed.
func (s *Stack) Destroy() string {
	s.T.Helper()
	result, err := s.auto.Destroy(context.Background())
	require.NoError(s.T, err)
	return result.StdOut
}

// Output returns an output of the last Up.
func (s *Stack) Output(name string) string {
	s.T.Helper()
	require.Contains(s.T, s.outputs, name)
	return fmt.Sprint(s.outputs[name].Value)
}
