package stack

import (
	"strings"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

// Deploy registers every entry, and returns the stack's outputs.
func (s *Stack) Deploy(ctx *pulumi.Context, opts ...pulumi.ResourceOption) (pulumi.Map, error) {
	if s.masked {
		opts = append(opts, pulumi.Transformations([]pulumi.ResourceTransformation{mask}))
		s.stackWarnings = append(s.stackWarnings, "the config holds secrets that are not in the stack's own file, so pods and files are hidden in diffs; "+
			"only secretEnv, secretFiles and passwords stay secret in the cluster")
	}
	for _, warning := range s.stackWarnings {
		if err := ctx.Log.Warn(warning, nil); err != nil {
			return nil, err
		}
	}
	d := deployment{Stack: s, ctx: ctx, opts: opts[:len(opts):len(opts)], made: map[string]component{}}
	if err := d.makeNamespaces(); err != nil {
		return nil, err
	}
	outputs := pulumi.Map{}
	for _, key := range s.order {
		made, err := d.makeEntry(key)
		if err != nil {
			return nil, err
		}
		d.made[key] = made
		for name, output := range made.Outputs() {
			outputs[key+"_"+name] = output
		}
	}
	return outputs, nil
}

type component interface {
	pulumi.Resource
	Outputs() pulumi.Map
}

type deployment struct {
	*Stack
	ctx        *pulumi.Context
	opts       []pulumi.ResourceOption
	namespaces map[string]pulumi.StringOutput
	made       map[string]component
}

// makeNamespaces makes one for each name, so that no entry takes a neighbour's claims with it.
func (d *deployment) makeNamespaces() (err error) {
	wanted, protected := map[string]bool{}, map[string]bool{}
	for _, e := range d.entries {
		wanted[e.Namespace] = wanted[e.Namespace] || e.CreatesNamespace
		protected[e.Namespace] = protected[e.Namespace] || e.Protected
	}
	d.namespaces = map[string]pulumi.StringOutput{}
	for _, name := range sortedKeys(wanted) {
		if wanted[name] && err == nil {
			d.namespaces[name], err = statefulapp.NewNamespace(d.ctx, name, pulumi.String(name), append(d.opts, pulumi.Protect(protected[name]))...)
		}
	}
	return err
}

func (d *deployment) namespace(name string) pulumi.StringInput {
	if made, ok := d.namespaces[name]; ok {
		return made
	}
	return pulumi.String(name)
}

// makeEntry names the component by its Kubernetes name, so that an entry can be renamed.
func (d *deployment) makeEntry(key string) (component, error) {
	e := d.entries[key]
	if args, ok := d.Ensembles[key]; ok {
		args.Namespace, args.CreateNamespace = d.namespace(e.Namespace), new(false)
		for name, client := range args.Clients {
			if namespace, _ := kube.Known(client.Namespace); namespace != "" {
				client.Namespace = d.namespace(namespace)
				args.Clients[name] = client
			}
		}
		return zookeeper.New(d.ctx, e.name, &args, d.opts...)
	}

	app := d.Apps[key]
	args := &app.Args
	args.Namespace, args.CreateNamespace = d.namespace(e.Namespace), new(false)
	var needs []pulumi.Resource
	for _, need := range app.DependsOn {
		needs = append(needs, d.made[need])
	}
	if ensemble, client, _ := strings.Cut(app.Zookeeper, "/"); ensemble != "" {
		var err error
		if args, err = d.made[ensemble].(*zookeeper.Ensemble).Wire(args, client); err != nil {
			return nil, err
		}
		needs = append(needs, d.made[ensemble])
	}
	return statefulapp.New(d.ctx, e.name, args, append(d.opts, pulumi.DependsOn(needs))...)
}

// mask hides the parts of an object that config text can reach.
func mask(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
	props, _ := args.Props.(kubernetes.UntypedArgs)
	hide := func(parent map[string]any, keys ...string) {
		for _, key := range keys {
			if parent[key] != nil {
				parent[key] = pulumi.ToSecret(parent[key])
			}
		}
	}
	spec, _ := props["spec"].(map[string]any)
	hide(spec, "template", "jobTemplate")
	hide(props, "data")
	if metadata, ok := props["metadata"].(map[string]any); ok && props["kind"] == "Service" {
		annotations, _ := metadata["annotations"].(map[string]any)
		for key := range annotations {
			if key != kube.SkipAwait {
				hide(annotations, key)
			}
		}
	}
	return &pulumi.ResourceTransformationResult{Props: args.Props, Opts: args.Opts}
}
