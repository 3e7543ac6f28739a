package zookeeper

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

// Label is on every pod of an ensemble, its observers and Jobs included. Its value is the name.
const Label = "pulumi-stateful/ensemble"

// A blueprint is checked Args with the member's pod built from them.
type blueprint struct {
	Args
	inputs    kube.Inputs
	namespace string
	heapMB    int64
	// voters describes the voters' app. Its pod holds this blueprint's placeholders.
	voters   *statefulapp.Description
	problems problem.List
	warnings problem.List
}

func newBlueprint(name string, args *Args) (*blueprint, error) {
	b := &blueprint{Args: args.withDefaults(name)}
	b.namespace = b.inputs.Link(b.Namespace)
	b.checkArgs()
	// The heap follows from the limit as patched, so the pod is built twice.
	if b.describeVoters() {
		b.sizeHeap()
	} else {
		b.checkMemory(*b.Resources.Limits.Memory())
	}
	if len(b.problems) > 0 || !b.describeVoters() {
		return nil, b.problems
	}
	return b, nil
}

// The app's paths for what an ensemble spells differently.
var ownPaths = strings.NewReplacer("storage[0]", "storage", "storage[1].size", "storage.logSize", "storage[1]", "storage")

func (b *blueprint) describeVoters() bool {
	args := b.votersArgs(nil)
	args.Image = b.standIn(args.Image)
	args.ImagePullSecrets = slices.Clone(args.ImagePullSecrets)
	for i, secret := range args.ImagePullSecrets {
		args.ImagePullSecrets[i] = b.standIn(secret)
	}
	args.PodPatch = b.standInPatch()
	args.Replicas = new(min(max(*b.Replicas, 1), MaxReplicas))
	description, err := args.Describe()
	var problems problem.List
	problems.Include("", err)
	own := slices.Clone(b.problems)
	for _, p := range problems {
		if path := ownPaths.Replace(p.Path); !own.Covers(path) {
			b.problems.Add(path, "%s", p.Text)
		}
	}
	b.voters = description
	return err == nil
}

func (b *blueprint) meta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: b.Name + suffix, Namespace: b.namespace, Labels: map[string]string{Label: b.Name}}
}

// Describe checks the Args and says what they come to, without a Pulumi context. An object in
// another namespace is listed as namespace/Kind/name. Set Name first for the names to be the real
// ones.
func (a *Args) Describe() (*statefulapp.Description, error) {
	b, err := newBlueprint("zookeeper", a)
	if err != nil {
		return nil, err
	}
	description := *b.voters
	description.Warnings = append(description.Warnings, b.warnings.Lines()...)
	description.Objects = append(description.Objects, "ConfigMap/"+b.Name+planSuffix, "ConfigMap/"+b.Name+markerSuffix, "NetworkPolicy/"+b.Name)
	description.Objects = append(description.Objects, b.secretNames()...)
	objects := slices.Concat(b.memberServices(), b.monitoring())
	if b.Backup != nil {
		objects = append(objects, b.backupJob())
	}
	for _, object := range objects {
		description.Objects = append(description.Objects, object.GetObjectKind().GroupVersionKind().Kind+"/"+object.GetName())
	}
	if b.Observers > 0 {
		observers, err := b.observersArgs(nil).Describe()
		if err != nil {
			return nil, err
		}
		description.Objects = append(description.Objects, observers.Objects...)
	}
	return &description, nil
}

// Validate reports every problem in the Args, each with its path and remedy.
func (a *Args) Validate() error {
	_, err := a.Describe()
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
