// A controller that keeps a Deployment at each BrokerSet's size. Its pods stand for brokers: each
// is ready only while ZooKeeper serves.
package main

import (
	"context"
	"log"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "platform.example.com/brokers"

func main() {
	ctrl.SetLogger(klog.Background())
	namespace := os.Getenv("NAMESPACE")
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		LeaderElection: true, LeaderElectionID: "operator", LeaderElectionNamespace: namespace,
		HealthProbeBindAddress: ":8081",
	})
	if err == nil {
		err = ctrl.NewControllerManagedBy(manager).For(newBrokerSet()).Owns(&appsv1.Deployment{}).Complete(reconciler{manager.GetClient()})
	}
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newBrokerSet() *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	set.SetAPIVersion("platform.example.com/v1")
	set.SetKind("BrokerSet")
	return set
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	set := newBrokerSet()
	if err := r.Get(ctx, request.NamespacedName, set); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if set.GetDeletionTimestamp() != nil {
		controllerutil.RemoveFinalizer(set, finalizer)
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, set))
	}
	controllerutil.AddFinalizer(set, finalizer)

	size, _, _ := unstructured.NestedInt64(set.Object, "spec", "size")
	brokers := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: set.GetName(), Namespace: set.GetNamespace()}}
	if _, err := ctrl.CreateOrUpdate(ctx, r, brokers, func() error {
		labels := map[string]string{"brokerset": set.GetName()}
		brokers.Spec.Replicas, brokers.Spec.Selector = new(int32(size)), &metav1.LabelSelector{MatchLabels: labels}
		brokers.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: broker(set)}
		return ctrl.SetControllerReference(set, brokers, r.Scheme())
	}); err != nil {
		return ctrl.Result{}, err
	}

	ready := metav1.ConditionFalse
	if brokers.Status.ObservedGeneration == brokers.Generation && int64(brokers.Status.ReadyReplicas) == size {
		ready = metav1.ConditionTrue
	}
	if err := r.Update(ctx, set); err != nil {
		return ctrl.Result{}, err
	}
	// The generation keeps an earlier Ready from ending the wait for a new size.
	set.Object["status"] = map[string]any{"observedGeneration": set.GetGeneration(), "conditions": []any{
		map[string]any{"type": "Ready", "status": string(ready), "observedGeneration": set.GetGeneration()},
	}}
	return ctrl.Result{}, r.Status().Update(ctx, set)
}

func broker(set *unstructured.Unstructured) corev1.PodSpec {
	image, _, _ := unstructured.NestedString(set.Object, "spec", "image")
	zookeeper, _, _ := unstructured.NestedString(set.Object, "spec", "zookeeper")
	return corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(1)), Containers: []corev1.Container{{
		Name: "broker", Image: image, Command: []string{"sleep", "86400"},
		Env: []corev1.EnvVar{{Name: "ZOOKEEPER", Value: zookeeper}},
		ReadinessProbe: &corev1.Probe{PeriodSeconds: 3, TimeoutSeconds: 3, ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{
			Command: []string{"sh", "-c", `printf srvr | nc "${ZOOKEEPER%:*}" "${ZOOKEEPER#*:}" | grep Mode`},
		}}},
	}}}
}
