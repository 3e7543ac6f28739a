package zookeeper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

// Ensemble is a running ensemble. Whatever uses one of its outputs waits until it is proved.
type Ensemble struct {
	pulumi.ResourceState

	// Namespace holds the ensemble.
	Namespace pulumi.StringOutput
	// Service is the name of the headless Service.
	Service pulumi.StringOutput
	// Endpoint is host:port of the client Service. It stays the same at every size.
	Endpoint pulumi.StringOutput
	// Hosts has a DNS name for each voter's pod.
	Hosts pulumi.StringArrayOutput
	// Selector selects the voters' pods, in the form that kubectl -l takes.
	Selector pulumi.StringOutput
	// Connect is a connection string that lists every voter.
	Connect pulumi.StringOutput
	// Clients has the connection of each of Args.Clients.
	Clients map[string]Connection
}

// New registers an ensemble. It does not change args, which may be nil.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Ensemble, error) {
	b, err := newBlueprint(name, args)
	if err != nil {
		return nil, fmt.Errorf("ensemble %s: %w", name, err)
	}
	e := &Ensemble{}
	if err := ctx.RegisterComponentResource("stateful:zookeeper:Ensemble", name, e, opts...); err != nil {
		return nil, err
	}
	r := &kube.Registrar{Ctx: ctx, Parent: e, Inputs: &b.inputs}
	r.Warn(b.warnings)

	if *b.CreateNamespace {
		if b.Namespace, err = statefulapp.NewNamespace(ctx, name, b.Namespace, pulumi.Parent(e), kube.Protected(b.voters.Protected)); err != nil {
			return nil, err
		}
		b.namespace, b.CreateNamespace = b.inputs.Link(b.Namespace), new(false)
	}
	secrets := b.registerSecrets(r, name)
	var network []*kube.Resource
	for _, service := range b.memberServices() {
		network = append(network, r.Add(name+strings.TrimPrefix(service.GetName(), b.Name), service, kube.Transient(), kube.Needs(secrets.admin)))
	}
	revision := b.inputs.Checksum(&struct {
		Pod     corev1.PodTemplateSpec
		Secrets string
	}{b.voters.Pod, b.inputs.Ref(secrets.server)})

	shrinkJob, proveJob := b.shrinkJob(revision), b.proveJob(revision)
	b.registerPlan(r, name, b.inputs.Ref(secrets.clients), shrinkJob, proveJob)
	groundwork := kube.Needs(slices.Concat(secrets.registered, network)...)
	judged := unlessNew(b.registerJob(r, name, "-shrink", shrinkJob, groundwork), secrets, network[0])
	policy := r.Add(name, b.networkPolicy(), judged)
	pods, err := b.registerPods(ctx, name, revision, pulumi.Parent(e), groundwork, judged, kube.Needs(policy))
	if err != nil {
		return nil, err
	}
	if b.Restore != nil {
		pods = pulumi.Composite(pods, kube.Needs(b.registerRestore(r, name, pods)))
	}
	marker := b.registerMarker(r, name, b.registerJob(r, name, "-prove", proveJob, pods))

	if b.Backup != nil {
		r.Add(name+backupSuffix, b.backupJob(), kube.Needs(marker), kube.Transient())
	}
	for _, object := range b.monitoring() {
		r.Add(name, object, kube.Transient())
	}
	e.Clients = map[string]Connection{}
	for _, login := range secrets.logins {
		e.Clients[login.name] = b.connection(ctx, login, marker, b.registerClientSecret(r, name, login, marker))
	}
	if r.Err != nil {
		return nil, r.Err
	}
	e.setOutputs(ctx, b, marker)
	return e, ctx.RegisterResourceOutputs(e, e.Outputs())
}

// registerPods returns an option that waits until the StatefulSets are stored.
func (b *blueprint) registerPods(ctx *pulumi.Context, name string, revision pulumi.StringInput, opts ...pulumi.ResourceOption) (pulumi.ResourceOption, error) {
	voters, err := statefulapp.New(ctx, name, b.votersArgs(revision), opts...)
	if err != nil || b.Observers == 0 {
		return pulumi.DependsOn([]pulumi.Resource{voters}), err
	}
	observers, err := statefulapp.New(ctx, name+observerSuffix, b.observersArgs(revision), opts...)
	return pulumi.DependsOn([]pulumi.Resource{voters, observers}), err
}

func (e *Ensemble) setOutputs(ctx *pulumi.Context, b *blueprint, marker *kube.Resource) {
	proved := func(value pulumi.Input) pulumi.StringOutput {
		return kube.After(ctx, value, marker).(pulumi.StringOutput)
	}
	var hosts, members pulumi.StringArray
	for ordinal := range *b.Replicas {
		pod := fmt.Sprintf("%s-%d", b.Name, ordinal)
		hosts = append(hosts, b.host(pod+"."+b.Name))
		members = append(members, pulumi.Sprintf("%s:%d", b.host(pod), b.servicePort()))
	}
	e.Namespace = proved(b.Namespace)
	e.Service = proved(pulumi.String(b.Name))
	e.Endpoint = proved(pulumi.Sprintf("%s:%d", b.host(b.Name+"-client"), b.servicePort()))
	e.Hosts = kube.After(ctx, hosts, marker).(pulumi.StringArrayOutput)
	e.Selector = proved(pulumi.String(statefulapp.Label + "=" + b.Name))
	e.Connect = proved(join(",", members))
}

// Outputs returns the outputs by their names in lower case, ready to export.
func (e *Ensemble) Outputs() pulumi.Map {
	return pulumi.Map{
		"namespace": e.Namespace, "service": e.Service, "endpoint": e.Endpoint, "hosts": e.Hosts, "selector": e.Selector, "connect": e.Connect,
	}
}
