package replacecmd

import (
	"errors"
	"maps"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// swap takes the next steps from the old claims to new ones, and returns what it waits for. The pod is
// read first, so that a pod on the new claims is never taken for one that holds the old.
func (r *replacement) swap(api kube.API, old []corev1.PersistentVolumeClaim) (lacks string, err error) {
	pod, err := kube.Get[corev1.Pod](api, kube.Pods, r.pod)
	if err != nil {
		return "", err
	}
	var isHeld bool
	for _, was := range old {
		is, err := kube.Get[corev1.PersistentVolumeClaim](api, kube.Claims, was.Name)
		switch fresh := successor(was); {
		case err != nil:
		case is == nil:
			lacks, err = "a new claim "+was.Name, raced(api.Create(fresh))
		case is.UID == was.UID:
			isHeld, err = true, kube.DeleteExactly(api, kube.Claims, is)
		default:
			// The StatefulSet was quicker, and its template lacks what Pulumi has put on the claim.
			err = api.Patch(kube.Claims, was.Name, map[string]any{"metadata": map[string]any{"labels": fresh.Labels, "annotations": fresh.Annotations}})
		}
		if err != nil {
			return "", err
		}
	}
	switch {
	case !isHeld:
		return lacks, nil
	case pod != nil && pod.DeletionTimestamp == nil:
		err = kube.DeleteExactly(api, kube.Pods, pod)
	case pod != nil && time.Since(pod.DeletionTimestamp.Time) > 30*time.Second:
		return "the node " + pod.Spec.NodeName + " to end the pod. If that node is gone for good, delete it with kubectl delete node", nil
	}
	return "the old pod and its claims to go", err
}

// raced drops an error that says only that the StatefulSet has made the new object first.
func raced(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// binding matches the annotations that tie a claim to its volume and its node.
var binding = regexp.MustCompile(`^(pv|volume|volume\.beta)\.kubernetes\.io/`)

// successor is a claim like the old one, for a new and empty volume.
func successor(old corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{TypeMeta: kube.Claims, Spec: old.Spec}
	claim.Name, claim.Labels, claim.Annotations = old.Name, map[string]string{}, map[string]string{}
	maps.Copy(claim.Labels, old.Labels)
	maps.Copy(claim.Annotations, old.Annotations)
	maps.DeleteFunc(claim.Annotations, func(key, _ string) bool { return binding.MatchString(key) })
	claim.Spec.VolumeName, claim.Spec.DataSource, claim.Spec.DataSourceRef = "", nil, nil
	return claim
}

// grow gives a claim that was made from the template, at the size of the first deploy, the size of the
// old one. Only a bound claim can grow.
func grow(api kube.API, old []corev1.PersistentVolumeClaim) (failures error) {
	for _, was := range old {
		size := was.Spec.Resources.Requests.Storage()
		is, err := kube.Get[corev1.PersistentVolumeClaim](api, kube.Claims, was.Name)
		if err == nil && is != nil && is.Spec.Resources.Requests.Storage().Cmp(*size) < 0 {
			requests := map[string]any{"requests": map[string]any{"storage": size.String()}}
			err = api.Patch(kube.Claims, was.Name, map[string]any{"spec": map[string]any{"resources": requests}})
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
