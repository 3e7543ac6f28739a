package tests

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/stack"
)

var update = flag.Bool("update", false, "rewrite the golden and generated files")

// A registration is one resource as the program asked for it.
type registration struct {
	*pulumirpc.RegisterResourceRequest
	inputs resource.PropertyMap
}

// id is Kind/name, which is how these tests name a resource.
func (r registration) id() string { return r.Type[strings.LastIndex(r.Type, ":")+1:] + "/" + r.Name }

// urn is what Pulumi needs to be unique.
func (r registration) urn() string {
	return fmt.Sprintf("%s$%s::%s", resource.URN(r.Parent).QualifiedType(), r.Type, r.Name)
}

func idOf(urn string) string {
	parsed := resource.URN(urn)
	return parsed.Type().Name().String() + "/" + parsed.Name()
}

func ids(urns []string) (found []string) {
	for _, urn := range urns {
		found = append(found, idOf(urn))
	}
	return found
}

// plain returns the inputs with secrets opened, and unknown values as "[unknown]".
func (r registration) plain() map[string]any {
	var open func(value resource.PropertyValue) (any, bool)
	open = func(value resource.PropertyValue) (any, bool) {
		if value.IsSecret() {
			return value.SecretValue().Element.MapRepl(nil, open), true
		}
		return "[unknown]", value.IsComputed()
	}
	return r.inputs.MapRepl(nil, open)
}

func as[T any](t require.TestingT, r registration) (object T) {
	text, err := json.Marshal(r.plain())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &object))
	return object
}

// A recording is what one run of a program registered.
type recording struct {
	mutex sync.Mutex
	all   []registration
	read  []string
	// created has the creation time of resources by id. One that is listed keeps the data it was given.
	created map[string]string
}

func (*recording) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

// NewResource acts like the provider: it invents a uid, and a name where there is none. Generated
// passwords are replaced, as if they were kept from an earlier run.
func (m *recording) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if args.RegisterRPC == nil {
		m.read = append(m.read, "Secret/"+args.Name)
		return args.ID, resource.NewPropertyMapFromMap(map[string]any{"data": map[string]any{"password": "cmVhZA=="}, "metadata": map[string]any{}}), nil
	}
	// The mocked runtime drops unknown values from args.Inputs.
	inputs, err := plugin.UnmarshalProperties(args.RegisterRPC.Object, plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true})
	if err != nil {
		return "", nil, err
	}
	m.all = append(m.all, registration{args.RegisterRPC, inputs})
	outputs, created := args.Inputs.Copy(), m.created[m.all[len(m.all)-1].id()]
	if metadata := outputs["metadata"]; metadata.IsObject() {
		live := metadata.ObjectValue().Copy()
		live["uid"] = resource.NewProperty("uid-of-" + args.Name)
		live["creationTimestamp"] = resource.NewProperty(cmp.Or(created, "2026-01-01T00:00:00Z"))
		if !live.HasValue("name") {
			live["name"] = resource.NewProperty(args.Name + "-0badcafe")
		}
		outputs["metadata"] = resource.NewProperty(live)
	}
	if data := outputs["data"]; slices.Contains(args.RegisterRPC.IgnoreChanges, "data") && !strings.HasSuffix(args.Name, "-ca") && created == "" && !data.ContainsUnknowns() {
		stored := resource.PropertyMap{}
		for key := range data.SecretValue().Element.ObjectValue() {
			stored[key] = resource.NewProperty("c3RvcmVk")
		}
		outputs["data"] = resource.MakeSecret(resource.NewProperty(stored))
	}
	return args.Name, outputs, nil
}

func tryRun(program pulumi.RunFunc, opts ...pulumi.RunOption) (*recording, error) {
	m := &recording{}
	err := pulumi.RunErr(program, append(opts, pulumi.WithMocks("stateful", "test", m))...)
	slices.SortFunc(m.all, func(a, b registration) int { return strings.Compare(a.id(), b.id()) })
	return m, err
}

func run(t require.TestingT, program pulumi.RunFunc, opts ...pulumi.RunOption) *recording {
	m, err := tryRun(program, opts...)
	require.NoError(t, err)
	return m
}

func inPreview(info *pulumi.RunInfo) { info.DryRun = true }

// parse reads config in flow style, such as `apps: {web: {image: nginx}}`.
func parse(config string) (*stack.Stack, error) {
	return parseFile("config: {" + strings.ReplaceAll(config, "\t", " ") + "}")
}

func parseFile(text string) (*stack.Stack, error) {
	tree, err := stack.ParseFile([]byte(text))
	if err != nil {
		return nil, err
	}
	return stack.Parse(tree)
}

func deployed(t require.TestingT, s *stack.Stack) *recording {
	return run(t, func(ctx *pulumi.Context) error {
		_, err := s.Deploy(ctx)
		return err
	})
}

func deploy(t require.TestingT, config string) *recording {
	s, err := parse(config)
	require.NoError(t, err)
	return deployed(t, s)
}

func (m *recording) get(t require.TestingT, id string) registration {
	i := slices.IndexFunc(m.all, func(r registration) bool { return r.id() == id })
	require.GreaterOrEqual(t, i, 0, "%s was not registered", id)
	return m.all[i]
}

func (m *recording) pod(t require.TestingT, name string) corev1.PodTemplateSpec {
	return as[appsv1.StatefulSet](t, m.get(t, "StatefulSet/"+name)).Spec.Template
}

// waitsFor returns all that a resource waits for, directly, through others or through its parents.
func (m *recording) waitsFor(t require.TestingT, id string) (found []string) {
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		r := m.get(t, queue[0])
		next := ids(r.Dependencies)
		if r.Parent != "" && !strings.HasPrefix(idOf(r.Parent), "Stack/") {
			next = append(next, idOf(r.Parent))
		}
		for _, other := range next {
			if !slices.Contains(found, other) && !slices.Contains(m.read, other) {
				found, queue = append(found, other), append(queue, other)
			}
		}
	}
	return found
}

// objects returns every resource's inputs but for generated values, for comparing two runs.
func (m *recording) objects() map[string]any {
	objects := map[string]any{}
	for _, r := range m.all {
		if !slices.Contains(r.IgnoreChanges, "data") {
			objects[r.urn()] = r.plain()
		}
	}
	return objects
}

func golden(t *testing.T, file, got string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, string(want), got, fmt.Sprintf("if this change to %s is meant, run make generate", file))
}
