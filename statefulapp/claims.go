package statefulapp

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// claimedVolumes returns the volumes that get a claim for each pod.
func (b *blueprint) claimedVolumes() []Volume {
	return slices.DeleteFunc(slices.Clone(b.Storage), func(volume Volume) bool { return volume.ExistingClaim != nil })
}

func (b *blueprint) claimName(volume Volume, ordinal int) string {
	return fmt.Sprintf("%s-%s-%d", volume.Name, b.Name, ordinal)
}

func (b *blueprint) claimSpec(volume Volume) corev1.PersistentVolumeClaimSpec {
	spec := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(volume.Size)},
		},
	}
	if class := b.inputs.Ref(volume.Class); class != "" {
		spec.StorageClassName = &class
	}
	return spec
}

// registerClaims applies each claim ahead of the StatefulSet, whose templates are frozen. A new
// claim so starts at the wanted size, and a full one grows while its pod is down. A volume's first
// claim is guarded and goes first, so that a refusal is said once and touches no claim.
func (b *blueprint) registerClaims(r *kube.Registrar, name string, guard pulumi.ResourceOption) (claims []*kube.Resource) {
	for _, volume := range b.claimedVolumes() {
		order := guard
		for ordinal := range *b.Replicas {
			claim := &corev1.PersistentVolumeClaim{
				TypeMeta:   kube.Kind("v1", "PersistentVolumeClaim"),
				ObjectMeta: b.meta(b.claimName(volume, ordinal)),
				Spec:       b.claimSpec(volume),
			}
			b.record(claim, volume)
			claims = append(claims, r.Keep(fmt.Sprintf("%s-%s-%d", name, volume.Name, ordinal), claim, order))
			if ordinal == 0 {
				order = kube.Needs(claims[len(claims)-1])
			}
		}
	}
	return claims
}
