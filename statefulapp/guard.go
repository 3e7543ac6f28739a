package statefulapp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// The StatefulSet and the claims record each wanted volume under these prefixes.
const (
	sizeRecord   = "size.pulumi-stateful/"
	classRecord  = "class.pulumi-stateful/"
	defaultClass = "(default)"
)

func (b *blueprint) record(object metav1.Object, volume Volume) {
	size := resource.MustParse(volume.Size)
	kube.Annotate(object, sizeRecord+volume.Name, size.String())
	kube.Annotate(object, classRecord+volume.Name, cmp.Or(b.inputs.Ref(volume.Class), defaultClass))
}

// refuseUnsafeStorage compares two records, and refuses what Kubernetes cannot do in place.
func (b *blueprint) refuseUnsafeStorage(namespace string, before, after map[string]string) error {
	var problems problem.List
	if was, is := recordedVolumes(before), recordedVolumes(after); !slices.Equal(was, is) {
		problems.Add("storage", "the volumes with a size would change from %v to %v, but a StatefulSet's are fixed", was, is)
	}
	for _, volume := range recordedVolumes(after) {
		was, errWas := resource.ParseQuantity(before[sizeRecord+volume])
		is, errIs := resource.ParseQuantity(after[sizeRecord+volume])
		if errWas != nil || errIs != nil {
			continue
		}
		if is.Cmp(was) < 0 {
			problems.Add("storage", "the size of %q would go from %s to %s, but a claim cannot shrink", volume, &was, &is)
		}
		if was, is := before[classRecord+volume], after[classRecord+volume]; was != is && is != kube.Unknown {
			problems.Add("storage", "the class of %q would go from %s to %s, but a claim keeps its class", volume, was, is)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w.\nPut the value back, or add a new entry and copy the data over. If nothing is stored yet, run:\n"+
		"  kubectl -n %s delete statefulset,pvc -l %s=%s && pulumi up --refresh", b.Name, problems, namespace, Label, b.Name)
}

func recordedVolumes(annotations map[string]string) (volumes []string) {
	for _, key := range sortedKeys(annotations) {
		if volume, ok := strings.CutPrefix(key, sizeRecord); ok {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}
