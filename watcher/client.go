package watcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A client speaks plain REST, because the typed clients import every API group.
type client struct{ rest *rest.RESTClient }

func connect(ctx context.Context, args Args) (*client, error) {
	config, err := restConfig(value(ctx, args.Kubeconfig), &clientcmd.ConfigOverrides{
		CurrentContext: value(ctx, args.Context), Context: clientcmdapi.Context{Cluster: value(ctx, args.Cluster)},
	})
	if err != nil {
		return nil, err
	}
	config.Timeout, config.QPS, config.WarningHandler = 5*time.Second, 100, rest.NoWarnings{}
	config.Burst = int(config.QPS)
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c, err := rest.UnversionedRESTClientFor(config)
	if err == nil {
		err = c.Get().AbsPath("/version").Do(ctx).Error()
	}
	if err != nil {
		return nil, err
	}
	return &client{c}, nil
}

func value(ctx context.Context, input pulumi.StringInput) string {
	if input == nil {
		return ""
	}
	result, _ := internals.UnsafeAwaitOutput(ctx, input.ToStringOutput())
	text, _ := result.Value.(string)
	return text
}

// restConfig reads kubeconfig as the provider does: as a path if there is such a file, else as content.
func restConfig(kubeconfig string, overrides *clientcmd.ConfigOverrides) (*rest.Config, error) {
	if kubeconfig == "" {
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides).ClientConfig()
	}
	if below, ok := strings.CutPrefix(kubeconfig, "~/"); ok {
		home, _ := os.UserHomeDir()
		kubeconfig = filepath.Join(home, below)
	}
	if _, err := os.Stat(kubeconfig); err == nil {
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, overrides).ClientConfig()
	}
	parsed, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil {
		// The parser's message may quote the content.
		return nil, errors.New("the kubeconfig is neither a file nor valid content")
	}
	return clientcmd.NewDefaultClientConfig(*parsed, overrides).ClientConfig()
}

func decodeResult(result rest.Result, into any) error {
	body, err := result.Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// A scope is the objects of one app or ensemble.
type scope struct{ namespace, label, name string }

// list is empty if the request fails. Missing rights are reported on their own.
func list[T any](ctx context.Context, c *client, group, namespace, plural, selector string) []T {
	var page struct{ Items []T }
	_ = decodeResult(c.rest.Get().AbsPath(group, "namespaces", namespace, plural).Param("labelSelector", selector).Do(ctx), &page)
	return page.Items
}

func (c *client) look(ctx context.Context, where scope) snapshot {
	const core = "/api/v1"
	selector := where.label + "=" + where.name
	seen := snapshot{
		now:    time.Now(),
		pods:   list[corev1.Pod](ctx, c, core, where.namespace, "pods", selector),
		jobs:   list[batchv1.Job](ctx, c, "/apis/batch/v1", where.namespace, "jobs", selector),
		events: list[corev1.Event](ctx, c, core, where.namespace, "events", ""),
	}
	for _, set := range list[appsv1.StatefulSet](ctx, c, "/apis/apps/v1", where.namespace, "statefulsets", "") {
		if set.Spec.Template.Labels[where.label] == where.name {
			seen.sets = append(seen.sets, set)
		}
	}
	if len(seen.pods) > 0 {
		seen.claims = list[corev1.PersistentVolumeClaim](ctx, c, core, where.namespace, "persistentvolumeclaims", "")
	}
	return seen
}

// progress returns the last line of a running Job's log, which says what it waits for.
func (c *client) progress(ctx context.Context, seen snapshot) string {
	for _, pod := range seen.pods {
		if pod.Labels[batchv1.JobNameLabel] != "" && pod.Status.Phase == corev1.PodRunning {
			line, err := c.rest.Get().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "log").Param("tailLines", "1").DoRaw(ctx)
			if _, text, stamped := strings.Cut(string(line), " "); err == nil && stamped {
				return strings.TrimSpace(text)
			}
		}
	}
	return ""
}

// replace deletes a pod and says so. The uid keeps it from hitting the pod's successor.
func (c *client) replace(ctx context.Context, pod corev1.Pod) string {
	options, err := json.Marshal(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	if err == nil {
		err = c.rest.Delete().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name).
			SetHeader("Content-Type", "application/json").Body(options).Do(ctx).Error()
	}
	cause := "pod " + pod.Name + " is out of date and not ready, which holds up the roll"
	if err != nil {
		return fmt.Sprintf("%s, and deleting it failed (%v). Run: kubectl -n %s delete pod %s", cause, err, pod.Namespace, pod.Name)
	}
	return cause + "; replacing it"
}
