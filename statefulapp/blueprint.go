package statefulapp

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// Label is the one label that selects an app's pods. Its value is the app's name.
const Label = "pulumi-stateful/app"

// A blueprint is checked Args with the pod built from them. Every object is a pure function of it.
type blueprint struct {
	Args
	inputs    kube.Inputs
	namespace string
	pod       corev1.PodTemplateSpec
	problems  problem.List
	warnings  problem.List
}

func newBlueprint(name string, args *Args) (*blueprint, error) {
	b := &blueprint{Args: args.withDefaults(name)}
	b.namespace = b.inputs.Link(b.Namespace)
	if b.checkLimits(); len(b.problems) > 0 {
		return nil, b.problems
	}
	b.checkArgs()
	b.buildPod()
	b.Timeout = cmp.Or(b.Timeout, defaultTimeout(*b.Replicas, &b.pod.Spec))
	return b, b.problems.Err()
}

func (b *blueprint) selector() map[string]string { return map[string]string{Label: b.Name} }

func (b *blueprint) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: b.namespace, Labels: b.selector()}
}

// A Description is what Args come to, for a program or component that builds on them.
type Description struct {
	// Namespace is a stand-in if Args.Namespace is an Output. The same holds for strings in Pod.
	Namespace string
	// CreatesNamespace and Protected are the Args of the like names, with their defaults.
	CreatesNamespace, Protected bool
	// Pod is the template after EditPod and PodPatch.
	Pod corev1.PodTemplateSpec
	// Objects lists what is made, as Kind/name, apart from the namespace.
	Objects []string
	// Timeout is Args.Timeout with its default.
	Timeout time.Duration
	// Warnings name what is legal but risky. New logs them.
	Warnings []string
}

// Describe checks the Args and says what they come to, without a Pulumi context. Set Name first
// for the names in the result to be the real ones.
func (a *Args) Describe() (*Description, error) {
	b, err := newBlueprint(a.standInName(), a)
	if err != nil {
		return nil, err
	}
	return &Description{
		Namespace:        b.namespace,
		CreatesNamespace: *b.CreateNamespace && !isBuiltIn(b.namespace),
		Protected:        *b.DeletionProtection,
		Pod:              b.pod,
		Objects:          b.objectNames(),
		Timeout:          b.Timeout,
		Warnings:         b.warnings.Lines(),
	}, nil
}

// Validate reports every problem in the Args, each with its path and remedy.
func (a *Args) Validate() error {
	_, err := a.Describe()
	return err
}

// standInName stands for the Pulumi name where there is none. A patched container with no image
// can only be meant for the main one, so its name is taken.
func (a *Args) standInName() string {
	if a != nil && a.Name == "" {
		scratch := blueprint{Args: *a}
		for _, container := range patchedContainers(scratch.cleanPatch()) {
			if name, ok := container["name"].(string); ok && container["image"] == nil {
				return name
			}
		}
	}
	return "app"
}

func (b *blueprint) objectNames() []string {
	names := []string{"StatefulSet/" + b.Name, "PodDisruptionBudget/" + b.Name}
	add := func(wanted bool, kind, name string) {
		if wanted {
			names = append(names, kind+"/"+name)
		}
	}
	add(!b.AutoName, "Service", b.headlessName())
	add(len(b.Ports) > 0, "Service", b.Name+clientSuffix)
	add(len(b.Files) > 0, "ConfigMap", b.Name+filesSuffix)
	add(len(b.SecretFiles) > 0, "Secret", b.Name+secretFilesSuffix)
	add(len(b.ownSecretEnv()) > 0, "Secret", b.Name+secretEnvSuffix)
	add(b.hasSecrets(), "Secret", b.Name+checksumKeySuffix)
	for _, volume := range b.claimedVolumes() {
		for ordinal := range *b.Replicas {
			add(true, "PersistentVolumeClaim", b.claimName(volume, ordinal))
		}
	}
	return names
}
