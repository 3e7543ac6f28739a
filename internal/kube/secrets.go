package kube

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/utilities"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Secret registers a Secret that is replaced when its values change.
func (r *Registrar) Secret(name string, meta metav1.ObjectMeta, values pulumi.StringMap, opts ...pulumi.ResourceOption) *Resource {
	return r.Add(name, r.secret(meta, values), append(opts, Transient())...)
}

// SecretOnce registers a Secret that keeps the values it was created with. The values given here
// differ from run to run, so read them back with Value.
func (r *Registrar) SecretOnce(name string, meta metav1.ObjectMeta, values pulumi.StringMap, opts ...pulumi.ResourceOption) *Resource {
	return r.Add(name, r.secret(meta, values), append(opts, pulumi.IgnoreChanges([]string{"data"}))...)
}

// The provider stores stringData as data, so only data can be compared or ignored.
func (r *Registrar) secret(meta metav1.ObjectMeta, values pulumi.StringMap) Object {
	data := map[string]any{}
	for key, value := range values {
		data[key] = r.Inputs.Ref(Map(value, func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }))
	}
	return Custom("v1", "Secret", meta, "data", data)
}

// Custom builds an object whose type is not imported, from its one field besides the metadata.
func Custom(apiVersion, kind string, meta metav1.ObjectMeta, field string, value map[string]any) Object {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, field: value}}
	object.SetName(meta.Name)
	object.SetNamespace(meta.Namespace)
	object.SetLabels(meta.Labels)
	return object
}

// ReadSecret reads a Secret that something else owns. It needs a cluster, also in preview.
func (r *Registrar) ReadSecret(name string, namespace pulumi.StringInput, secret string, opts ...pulumi.ResourceOption) *Resource {
	id := namespace.ToStringOutput().ApplyT(func(namespace string) pulumi.ID { return pulumi.ID(namespace + "/" + secret) })
	opts = append(opts, pulumi.Parent(r.Parent), pulumi.AdditionalSecretOutputs([]string{"data"}))
	resource := &Resource{}
	r.Fail(r.Ctx.ReadResource("kubernetes:core/v1:Secret", name, id.(pulumi.IDOutput), nil, resource, utilities.PkgResourceDefaultOpts(opts)...))
	return resource
}

// Value returns one value of a Secret as it is stored.
func (r *Resource) Value(key string) pulumi.StringOutput {
	value := pulumi.All(r.Data, r.Meta("name")).ApplyT(func(all []any) (string, error) {
		encoded, ok := all[0].(map[string]string)[key]
		if !ok {
			return "", fmt.Errorf("the Secret %q has no key %q; add it, or name a key that it has", all[1], key)
		}
		text, err := base64.StdEncoding.DecodeString(encoded)
		return string(text), err
	})
	return pulumi.ToSecret(value).(pulumi.StringOutput)
}

// Password returns 130 random bits as letters and digits.
func Password() pulumi.String { return pulumi.String(rand.Text()) }
