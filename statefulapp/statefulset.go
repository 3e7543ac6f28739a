package statefulapp

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

func (b *blueprint) statefulSet(serviceName string) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{
		TypeMeta:   kube.Kind("apps/v1", "StatefulSet"),
		ObjectMeta: b.meta(b.Name),
		Spec: appsv1.StatefulSetSpec{
			// These three and the claim templates cannot be updated.
			Selector:            &metav1.LabelSelector{MatchLabels: b.selector()},
			ServiceName:         serviceName,
			PodManagementPolicy: appsv1.PodManagementPolicyType(b.PodManagementPolicy),

			Replicas: new(int32(*b.Replicas)),
			Template: b.pod,
			// With the partition spelled out, a pod that is deleted comes back at the newest template.
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{
				Type:          appsv1.RollingUpdateStatefulSetStrategyType,
				RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))},
			},
		},
	}
	// This takes a field back after kubectl scale or kubectl edit.
	kube.Annotate(set, kube.Force, "true")
	if b.NoWait {
		// skipAwait would also have a destroy return while the pods still run.
		kube.Annotate(set, "pulumi.com/waitFor", "jsonpath={.metadata.name}")
	}
	for _, volume := range b.claimedVolumes() {
		b.record(set, volume)
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: b.claimSpec(volume),
		})
	}
	return set
}

// budget allows one eviction at any size, and never holds a node for a pod that is not ready.
func (b *blueprint) budget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   kube.Kind("policy/v1", "PodDisruptionBudget"),
		ObjectMeta: b.meta(b.Name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: b.selector()},
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
