// Package watcher says why an app or an ensemble is stuck while `pulumi up` waits for it: a claim
// that is not provisioned, a pod that is refused, unschedulable or crashing, an image that cannot be
// pulled, or a right that is missing.
//
// It makes one kind of change. Kubernetes does not replace a broken pod of a StatefulSet once its
// template is corrected, so the watcher deletes pods that are both out of date and not ready.
//
// It is a package of its own because it brings in client-go. If it cannot reach the cluster, the
// update goes on without it.
package watcher

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

const interval = 3 * time.Second

// Args names the cluster, as the provider's arguments of the same names do.
type Args struct {
	// Kubeconfig is a path or a file's content. Default: the ambient one.
	Kubeconfig pulumi.StringInput
	// Context is one of the kubeconfig's. Default: its current one.
	Context pulumi.StringInput
	// Cluster overrides the context's cluster.
	Cluster pulumi.StringInput
}

// Default watches through the default provider's settings, which it reads from the stack's config.
func Default(ctx *pulumi.Context) pulumi.ResourceOption {
	setting := func(key string) pulumi.String { return pulumi.String(config.Get(ctx, "kubernetes:"+key)) }
	if setting("renderYamlToDirectory") != "" {
		return pulumi.Composite()
	}
	return New(ctx, Args{Kubeconfig: setting("kubeconfig"), Context: setting("context"), Cluster: setting("cluster")})
}

// New returns an option to pass to statefulapp.New and zookeeper.New. Give it the settings of the
// provider that they use.
func New(ctx *pulumi.Context, args Args) pulumi.ResourceOption {
	if ctx.DryRun() {
		return pulumi.Composite()
	}
	w := &watcher{ctx: ctx}
	w.connect = sync.OnceValue(func() *client {
		c, err := connect(ctx.Context(), args)
		if err != nil {
			_ = ctx.Log.Info("going on without diagnostics, because the cluster cannot be reached: "+err.Error(), nil)
		}
		return c
	})
	hook, err := ctx.RegisterResourceHook(kube.HookName("watcher"), w.before, nil)
	if err != nil {
		return pulumi.Composite()
	}
	hooks := []*pulumi.ResourceHook{hook}
	return pulumi.Transformations([]pulumi.ResourceTransformation{func(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
		if !strings.HasPrefix(args.Type, "kubernetes:") {
			return nil
		}
		w.resources.Store(args.Type+" "+args.Name, args.Resource)
		return &pulumi.ResourceTransformationResult{
			Props: args.Props,
			Opts:  append(args.Opts[:len(args.Opts):len(args.Opts)], pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: hooks, BeforeUpdate: hooks})),
		}
	}})
}

type watcher struct {
	ctx     *pulumi.Context
	connect func() *client
	// resources maps "type name" to a resource, and rights holds the checks that have begun.
	resources, rights sync.Map
}

// A subject is a resource that Pulumi is about to create or update.
type subject struct {
	pulumi.Resource
	urn                         pulumi.URN
	apiVersion, kind, namespace string
	awaited                     bool
}

// URN is known here before the resource's own resolves, which is only when the wait is over.
func (s subject) URN() pulumi.URNOutput { return s.urn.ToURNOutput() }

func (w *watcher) before(args *pulumi.ResourceHookArgs) error {
	text := func(keys ...string) string {
		value, _ := kube.Lookup(args.NewInputs, keys...).V.(string)
		return value
	}
	resource, registered := w.resources.Load(string(args.Type) + " " + args.Name)
	c := w.connect()
	if c == nil || !registered {
		return nil
	}
	s := subject{
		Resource: resource.(pulumi.Resource), urn: args.URN, apiVersion: text("apiVersion"), kind: text("kind"), namespace: text("metadata", "namespace"),
	}
	s.awaited = (s.kind == "StatefulSet" || s.kind == "Job") && text("metadata", "annotations", kube.SkipAwait) == ""
	if err := w.checkRights(c, s); err != nil || !s.awaited {
		return err
	}
	label := statefulapp.Label
	if s.kind == "Job" {
		label = zookeeper.Label
	}
	// An ensemble's other Jobs run while its StatefulSet may still have the template to be corrected.
	mayDelete := s.kind == "StatefulSet" || strings.HasSuffix(args.Name, "-prove")
	go w.watch(c, s, scope{s.namespace, label, text("metadata", "labels", label)}, mayDelete)
	return nil
}

// watch reports each finding once, until Pulumi is done with the resource.
func (w *watcher) watch(c *client, s subject, where scope, mayDelete bool) {
	ctx, stop := context.WithCancel(w.ctx.Context())
	go func() {
		_, _ = internals.UnsafeAwaitOutput(ctx, s.Resource.URN())
		stop()
	}()
	said := map[string]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		seen := c.look(ctx, where)
		if ctx.Err() != nil {
			return
		}
		for _, found := range seen.diagnose() {
			if !said[found.key] {
				said[found.key] = true
				w.warn(s, found.text)
			}
		}
		if line := c.progress(ctx, seen); line != "" && !said[line] {
			said[line] = true
			_ = w.ctx.Log.Info(line, &pulumi.LogArgs{Resource: s, Ephemeral: true})
		}
		for _, pod := range seen.heldBack() {
			if mayDelete && !said[string(pod.UID)] {
				said[string(pod.UID)] = true
				w.warn(s, c.replace(ctx, pod))
			}
		}
	}
}

func (w *watcher) warn(s subject, text string) {
	_ = w.ctx.Log.Warn(text, &pulumi.LogArgs{Resource: s})
}
