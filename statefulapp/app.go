package statefulapp

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// App is a running app. Whatever uses one of its outputs waits until its pods are ready.
type App struct {
	pulumi.ResourceState

	// Namespace holds the app.
	Namespace pulumi.StringOutput
	// Service is the name of the headless Service.
	Service pulumi.StringOutput
	// Endpoint is host:port of the client Service's first port, or empty without ports.
	Endpoint pulumi.StringOutput
	// Hosts has a DNS name for each pod.
	Hosts pulumi.StringArrayOutput
	// Selector selects the pods, in the form that kubectl -l takes.
	Selector pulumi.StringOutput
}

// New registers an app. It does not change args.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*App, error) {
	b, err := newBlueprint(name, args)
	if err == nil && b.AutoName {
		// Pulumi makes the Service's name from the Pulumi name, unchecked.
		b.problems.Name("autoName", name, MaxNameLength)
		err = b.problems.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("app %s: %w", name, err)
	}
	app := &App{}
	if err := ctx.RegisterComponentResource("stateful:statefulapp:App", name, app, opts...); err != nil {
		return nil, err
	}
	r := &kube.Registrar{Ctx: ctx, Parent: app, Inputs: &b.inputs}
	r.Warn(b.warnings)
	protect := kube.Protected(*b.DeletionProtection)

	if *b.CreateNamespace {
		if b.Namespace, err = NewNamespace(ctx, name, b.Namespace, pulumi.Parent(app), protect); err != nil {
			return nil, err
		}
		b.namespace = b.inputs.Link(b.Namespace)
	}
	guard := r.Guard(b.refuseUnsafeStorage)
	headless := r.Add(name, b.headlessService())
	needs := append(b.registerContent(r, name), headless)
	needs = append(needs, b.registerClaims(r, name, guard)...)
	if len(b.Ports) > 0 {
		needs = append(needs, r.Add(name+clientSuffix, b.clientService()))
	}
	r.Add(name, b.budget())
	var service pulumi.StringInput = pulumi.String(b.headlessName())
	if b.AutoName {
		service = headless.Meta("name")
	}
	set := r.Add(name, b.statefulSet(b.inputs.Link(service)), kube.Needs(needs...), protect, guard, kube.Timeout(b.Timeout),
		pulumi.IgnoreChanges([]string{"spec.volumeClaimTemplates"}))
	if r.Err != nil {
		return nil, r.Err
	}

	app.setOutputs(ctx, b, service, set)
	return app, ctx.RegisterResourceOutputs(app, app.Outputs())
}

func (a *App) setOutputs(ctx *pulumi.Context, b *blueprint, service pulumi.StringInput, set *kube.Resource) {
	var endpoint pulumi.StringInput = pulumi.String("")
	if len(b.Ports) > 0 {
		endpoint = pulumi.Sprintf("%s%s.%s.svc.%s:%d", b.Name, clientSuffix, b.Namespace, b.ClusterDomain, b.clientPorts()[0].Port)
	}
	hosts := pulumi.StringArray{}
	for ordinal := range *b.Replicas {
		hosts = append(hosts, pulumi.Sprintf("%s-%d.%s.%s.svc.%s", b.Name, ordinal, service, b.Namespace, b.ClusterDomain))
	}
	a.Namespace = kube.After(ctx, b.Namespace, set).(pulumi.StringOutput)
	a.Service = kube.After(ctx, service, set).(pulumi.StringOutput)
	a.Endpoint = kube.After(ctx, endpoint, set).(pulumi.StringOutput)
	a.Hosts = kube.After(ctx, hosts, set).(pulumi.StringArrayOutput)
	a.Selector = kube.After(ctx, pulumi.String(Label+"="+b.Name), set).(pulumi.StringOutput)
}

// Outputs returns the outputs by their names in lower case, ready to export.
func (a *App) Outputs() pulumi.Map {
	return pulumi.Map{"namespace": a.Namespace, "service": a.Service, "endpoint": a.Endpoint, "hosts": a.Hosts, "selector": a.Selector}
}
