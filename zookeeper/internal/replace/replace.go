// Package replace moves the members of an ensemble to new claims, one at a time.
//
// A StatefulSet's claim templates are fixed, so it is first made again around its running pods. Every
// member whose claims are older than the StatefulSet then loses them, and copies the data from the
// others. That is all the state there is, so an update that is killed is finished by the next.
package replace

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pulumistateful/pulumi-stateful/internal/diagnose"
	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/plan"
	"github.com/pulumistateful/pulumi-stateful/internal/workload"
)

const (
	// mark is on a StatefulSet until all of its members have new claims.
	mark = "pulumi-stateful/replacing"
	// successorSuffix ends the name of the Secret that holds the StatefulSet while it is made again.
	successorSuffix = ".replacing"
)

// A Move is that of one StatefulSet's members.
type Move struct {
	API kube.API
	// Wanted has the claim templates and their records. Its pod shows where they are mounted.
	Wanted *appsv1.StatefulSet
	// Voters names their StatefulSet, which may be this one.
	Voters  string
	Say     func(string)
	Timeout time.Duration
}

// State is how far a Move has come.
type State struct {
	// Differs is set if the templates are not the wanted ones yet, and Begun if some members may have new claims.
	Differs, Begun bool
	Live           *unstructured.Unstructured
}

// State looks at the cluster.
func (m Move) State() (State, error) {
	live, err := m.API.Get(kube.StatefulSets, m.Wanted.Name)
	if err != nil {
		return State{}, err
	} else if live == nil {
		successor, err := m.API.Get(kube.Secrets, m.Wanted.Name+successorSuffix)
		return State{Begun: successor != nil}, err
	}
	wanted := &unstructured.Unstructured{}
	wanted.SetAnnotations(m.Wanted.Annotations)
	differs := !workload.IsForeign(live, m.Wanted.Name) && len(workload.CompareStorage(live, wanted)) > 0
	return State{differs, live.GetAnnotations()[mark] != "", live}, nil
}

// Healthy refuses unless there are three voters, all ready. The one called except may be down.
func (m Move) Healthy(except string) error {
	set, err := kube.Get[appsv1.StatefulSet](m.API, kube.StatefulSets, m.Voters)
	seen, errPods := diagnose.Look(m.API, workload.Label+"="+m.Voters)
	if err != nil || set == nil || seen.Pods == nil && errPods != nil {
		return fmt.Errorf("the voters cannot be seen: %w", errors.Join(err, errPods))
	}
	wanted := int(*set.Spec.Replicas)
	if wanted < 3 {
		return fmt.Errorf("it needs three voters to hold its quorum while one copies the data, and runs %d. Change replicas, or start it, in an update of its own", wanted)
	}
	if strings.HasPrefix(except, m.Voters+"-") && m.Wanted.Name == m.Voters {
		seen.Pods, wanted = slices.DeleteFunc(seen.Pods, func(pod corev1.Pod) bool { return pod.Name == except }), wanted-1
	}
	if ready := seen.CountReady(); ready < wanted {
		return fmt.Errorf("only %d of its %d voters are ready. Bring the others back first.\n  %s", ready, *set.Spec.Replicas, strings.Join(seen.Causes(), "\n  "))
	}
	return nil
}

// Run takes a Move from its state to its end.
func (m Move) Run(state State) error {
	if state.Differs {
		if err := m.saveSuccessor(state.Live); err != nil {
			return err
		}
	}
	if err := m.installSuccessor(state); err != nil {
		return err
	}
	set, err := kube.Get[appsv1.StatefulSet](m.API, kube.StatefulSets, m.Wanted.Name)
	if err != nil || set == nil {
		return errors.Join(errors.New("the StatefulSet cannot be read"), err)
	}
	for ordinal := range int(*set.Spec.Replicas) {
		if err := m.moveMember(set, fmt.Sprintf("%s-%d", set.Name, ordinal)); err != nil {
			return err
		}
	}
	// The other mark has Pulumi update the StatefulSet, which puts its update strategy back.
	return m.API.Patch(kube.StatefulSets, set.Name, map[string]any{"metadata": map[string]any{"annotations": map[string]any{mark: nil, plan.UnfinishedMark: nil}}})
}

// successor is the live StatefulSet with the wanted templates, and with no other edit of this update.
func (m Move) successor(live *unstructured.Unstructured) (*appsv1.StatefulSet, error) {
	set, err := kube.Typed[appsv1.StatefulSet](kube.Manifest(live))
	if err != nil {
		return nil, err
	}
	set.ManagedFields = live.GetManagedFields()
	maps.DeleteFunc(set.Annotations, func(key, _ string) bool { return workload.IsRecord(key) })
	for key, value := range m.Wanted.Annotations {
		if workload.IsRecord(key) {
			set.Annotations[key] = value
		}
	}
	set.Annotations[mark], set.Annotations[plan.UnfinishedMark] = "true", rand.Text()[:8]
	isClaim := func(of *appsv1.StatefulSet) func(corev1.VolumeMount) bool {
		return func(mount corev1.VolumeMount) bool {
			return slices.ContainsFunc(of.Spec.VolumeClaimTemplates, func(template corev1.PersistentVolumeClaim) bool { return template.Name == mount.Name })
		}
	}
	main, wanted := &set.Spec.Template.Spec.Containers[0], m.Wanted.Spec.Template.Spec.Containers[0]
	if len(set.Spec.VolumeClaimTemplates) != len(m.Wanted.Spec.VolumeClaimTemplates) {
		claims := slices.DeleteFunc(slices.Clone(wanted.VolumeMounts), func(mount corev1.VolumeMount) bool { return !isClaim(m.Wanted)(mount) })
		main.VolumeMounts = append(claims, slices.DeleteFunc(main.VolumeMounts, isClaim(set))...)
		isLogRoot := func(variable corev1.EnvVar) bool { return variable.Name == "LOG_ROOT" }
		main.Env[slices.IndexFunc(main.Env, isLogRoot)] = wanted.Env[slices.IndexFunc(wanted.Env, isLogRoot)]
		// No member may restart with another layout than its claims have.
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	}
	set.Spec.VolumeClaimTemplates = m.Wanted.Spec.VolumeClaimTemplates
	return set, nil
}

func (m Move) saveSuccessor(live *unstructured.Unstructured) error {
	set, err := m.successor(live)
	if err != nil {
		return err
	}
	text, err := json.Marshal(set)
	meta := metav1.ObjectMeta{Name: set.Name + successorSuffix, Labels: set.Labels}
	if err := errors.Join(err, m.API.Delete(kube.Secrets, meta.Name, metav1.DeleteOptions{})); err != nil {
		return err
	}
	return m.API.Create(&corev1.Secret{TypeMeta: kube.Secrets, ObjectMeta: meta, Data: map[string][]byte{"statefulset": text}})
}

func (m Move) installSuccessor(state State) error {
	name := m.Wanted.Name
	saved, err := kube.Get[corev1.Secret](m.API, kube.Secrets, name+successorSuffix)
	if err != nil || saved == nil {
		return err
	}
	set := &appsv1.StatefulSet{}
	if err := json.Unmarshal(saved.Data["statefulset"], set); err != nil {
		return err
	}
	if state.Differs || state.Live == nil {
		if err := m.API.Delete(kube.StatefulSets, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}); err != nil {
			return err
		} else if err := kube.AwaitGone(m.API, kube.StatefulSets, name, m.Timeout); err != nil {
			return err
		} else if err := m.API.Create(set); err != nil {
			return err
		}
	}
	// Creating it has made its fields ours, and they are Pulumi's.
	if err := m.API.Patch(kube.StatefulSets, name, map[string]any{"metadata": map[string]any{"managedFields": set.ManagedFields}}); err != nil {
		return err
	}
	return m.API.Delete(kube.Secrets, saved.Name, metav1.DeleteOptions{})
}

// moveMember returns once the member is ready on claims that the StatefulSet has made.
func (m Move) moveMember(set *appsv1.StatefulSet, name string) error {
	if err := m.dropOldClaims(set, name); err != nil {
		return err
	}
	for deadline := time.Now().Add(m.Timeout); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		if pod, _ := kube.Get[corev1.Pod](m.API, kube.Pods, name); pod != nil && pod.DeletionTimestamp == nil && diagnose.IsReady(*pod) {
			return nil
		}
	}
	causes, _ := diagnose.Causes(m.API, workload.Label+"="+set.Name)
	return fmt.Errorf("%s was not ready on its new claims after %s, so no further member was touched.\n  %s", name, m.Timeout, strings.Join(causes, "\n  "))
}

// dropOldClaims deletes a member's old claims and the pod that holds them. If a killed update has done
// so already, their successors may appear between any two requests here.
func (m Move) dropOldClaims(set *appsv1.StatefulSet, name string) error {
	old, err := m.oldClaims(set, name)
	if err != nil || len(old) == 0 {
		return err
	}
	// A member whose claims are already on their way out is finished whatever its state.
	except := ""
	if old[0].DeletionTimestamp != nil {
		except = name
	}
	if err := m.Healthy(except); err != nil {
		return fmt.Errorf("%s keeps its claims for now: %w", name, err)
	}
	m.Say("storage: " + name + " gets new claims, and copies the data")
	for _, claim := range old {
		if err := kube.DeleteExactly(m.API, kube.Claims, &claim); err != nil {
			return err
		}
	}
	pod, err := kube.Get[corev1.Pod](m.API, kube.Pods, name)
	if err != nil || pod == nil {
		return err
	}
	// It is the old pod only if an old claim is still there after it was read.
	if old, err = m.oldClaims(set, name); err != nil || len(old) == 0 {
		return err
	}
	return kube.DeleteExactly(m.API, kube.Pods, pod)
}

func (m Move) oldClaims(set *appsv1.StatefulSet, name string) ([]corev1.PersistentVolumeClaim, error) {
	claims, err := kube.List[corev1.PersistentVolumeClaim](m.API, kube.Claims, "")
	return slices.DeleteFunc(claims, func(claim corev1.PersistentVolumeClaim) bool {
		return claim.Name != "data-"+name && claim.Name != "data-log-"+name || !claim.CreationTimestamp.Before(&set.CreationTimestamp)
	}), err
}
