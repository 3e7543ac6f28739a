package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Annotations that the provider reads.
const (
	SkipAwait = "pulumi.com/skipAwait"
	Force     = "pulumi.com/patchForce"
)

// Kind returns the header of an object.
func Kind(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

// Annotate sets one annotation.
func Annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
}

// ConfigMap builds a ConfigMap.
func ConfigMap(meta metav1.ObjectMeta, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: Kind("v1", "ConfigMap"), ObjectMeta: meta, Data: data}
}

// SecretEnv builds a variable that is read from a Secret.
func SecretEnv(name, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key,
	}}}
}

// Timeout bounds every wait for a resource.
func Timeout(limit time.Duration) pulumi.ResourceOption {
	return pulumi.Timeouts(&pulumi.CustomTimeouts{Create: limit.String(), Update: limit.String(), Delete: limit.String()})
}

// Checksum digests what a pointer to a struct holds, with its Outputs resolved. The result is not
// marked secret, so a value with a secret in it must hold a long random key as well.
func (in *Inputs) Checksum(value any) pulumi.StringInput {
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	plain := true
	resolve(tree, func(ref string) any {
		if output, ok := in.outputs[ref]; ok {
			plain = false
			return output
		}
		return ref
	})
	digest := func(resolved any) (string, error) {
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(resolved)
		sum := sha256.Sum256(text)
		return hex.EncodeToString(sum[:8]), err
	}
	if plain {
		if sum, err := digest(tree); err == nil {
			return pulumi.String(sum)
		}
	}
	return pulumi.Unsecret(pulumi.ToOutput(tree).ApplyT(digest)).(pulumi.StringOutput)
}
