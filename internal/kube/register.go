package kube

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/utilities"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// Object is any Kubernetes object with its kind set.
type Object interface {
	runtime.Object
	metav1.Object
}

// Resource is a registered object. The SDK's own types are left out because they take minutes to
// compile.
type Resource struct {
	pulumi.CustomResourceState

	Metadata pulumi.MapOutput       `pulumi:"metadata"`
	Data     pulumi.StringMapOutput `pulumi:"data"`
}

// Meta returns one field of the live object's metadata, such as its name or uid.
func (r *Resource) Meta(field string) pulumi.StringOutput {
	return r.Metadata.ApplyT(func(metadata map[string]any) string {
		value, _ := metadata[field].(string)
		return value
	}).(pulumi.StringOutput)
}

// A Registrar registers the children of one component. After an error it does nothing more, so
// that a constructor checks Err once.
type Registrar struct {
	Ctx    *pulumi.Context
	Parent pulumi.Resource
	Inputs *Inputs
	Err    error
}

// Add registers an object that Pulumi creates and deletes.
func (r *Registrar) Add(name string, object Object, opts ...pulumi.ResourceOption) *Resource {
	return r.register(name, object, "", opts)
}

// Keep registers an object that is created or taken over, and that Pulumi never deletes.
func (r *Registrar) Keep(name string, object Object, opts ...pulumi.ResourceOption) *Resource {
	Annotate(object, "pulumi.com/patchFieldManager", "pulumi-stateful")
	Annotate(object, Force, "true")
	Annotate(object, SkipAwait, "true")
	return r.register(name, object, "Patch", append(opts, pulumi.RetainOnDelete(true), pulumi.Protect(false)))
}

// Transient marks a child that ordinary edits replace, whatever options its component was given.
func Transient() pulumi.ResourceOption {
	return pulumi.Composite(pulumi.Protect(false), pulumi.RetainOnDelete(false))
}

// Protected protects a child if asked to, and otherwise leaves it to inherit.
func Protected(protect bool) pulumi.ResourceOption {
	if protect {
		return pulumi.Protect(true)
	}
	return pulumi.Composite()
}

// Needs is DependsOn for registered objects.
func Needs(resources ...*Resource) pulumi.ResourceOption {
	all := make([]pulumi.Resource, len(resources))
	for i, resource := range resources {
		all[i] = resource
	}
	return pulumi.DependsOn(all)
}

// Warn logs warnings on the component.
func (r *Registrar) Warn(warnings problem.List) {
	for _, line := range warnings.Lines() {
		r.Fail(r.Ctx.Log.Warn(line, &pulumi.LogArgs{Resource: r.Parent}))
	}
}

// Fail records err, unless it is nil or not the first.
func (r *Registrar) Fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

func (r *Registrar) register(name string, object Object, suffix string, opts []pulumi.ResourceOption) *Resource {
	resource := &Resource{
		Metadata: pulumi.Map{}.ToMapOutput(),
		Data:     pulumi.StringMap{}.ToStringMapOutput(),
	}
	props, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if r.Fail(err); r.Err != nil {
		return resource
	}
	kind := object.GetObjectKind().GroupVersionKind()
	resolve(props, func(ref string) any {
		output, ok := r.Inputs.outputs[ref]
		if !ok {
			return ref
		}
		if lasting := kind.Kind == "StatefulSet" || suffix != ""; !lasting || r.Inputs.links[ref] {
			return output
		}
		value, wait := detach(r.Ctx.Context(), output)
		opts = append(opts, wait)
		return value
	})
	if kind.Kind == "Secret" {
		props["data"] = pulumi.ToSecret(props["data"])
		opts = append(opts, pulumi.AdditionalSecretOutputs([]string{"data"}))
	}
	if r.Parent != nil {
		opts = append(opts, pulumi.Parent(r.Parent))
	}
	version := kind.GroupVersion().String()
	if !strings.Contains(version, "/") {
		version = "core/" + version
	}
	token := fmt.Sprintf("kubernetes:%s:%s%s", version, kind.Kind, suffix)
	resource = &Resource{}
	r.Fail(r.Ctx.RegisterResource(token, name, kubernetes.UntypedArgs(props), resource, utilities.PkgResourceDefaultOpts(opts)...))
	return resource
}

// resolve replaces each string leaf, and drops what the typed objects add that nobody asked for.
func resolve(node any, leaf func(string) any) any {
	switch node := node.(type) {
	case string:
		return leaf(node)
	case []any:
		for i, item := range node {
			node[i] = resolve(item, leaf)
		}
	case map[string]any:
		if _, isObject := node["metadata"].(map[string]any); isObject {
			delete(node, "status")
		}
		for key, item := range node {
			if node[key] = resolve(item, leaf); item == nil {
				delete(node, key)
			}
		}
	}
	return node
}
