package statefulapp

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// isBuiltIn reports whether a namespace belongs to the cluster, so that no stack may own it.
func isBuiltIn(namespace string) bool {
	return namespace == "default" || strings.HasPrefix(namespace, "kube-")
}

// NewNamespace makes a namespace for several apps to share, and returns its name as an Output that
// waits for it. Deleting a namespace deletes its claims, so protect it if any app in it is
// protected. "default" and "kube-*" are returned without being made.
func NewNamespace(ctx *pulumi.Context, name string, namespace pulumi.StringInput, opts ...pulumi.ResourceOption) (pulumi.StringOutput, error) {
	if plain, known := kube.Known(namespace); known && isBuiltIn(plain) {
		return namespace.ToStringOutput(), nil
	} else if !known {
		namespace = namespace.ToStringOutput().ApplyT(func(namespace string) (string, error) {
			if isBuiltIn(namespace) {
				return "", fmt.Errorf("namespace: %q belongs to the cluster; set createNamespace to false", namespace)
			}
			return namespace, nil
		}).(pulumi.StringOutput)
	}
	r := kube.Registrar{Ctx: ctx, Inputs: &kube.Inputs{}}
	made := r.Add(name, &corev1.Namespace{TypeMeta: kube.Kind("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: r.Inputs.Ref(namespace)}}, opts...)
	return kube.After(ctx, namespace, made).(pulumi.StringOutput), r.Err
}
