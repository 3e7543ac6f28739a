package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

const everything = `
	ensembles: {zk: {observers: 1, storage: {logSize: 1Gi}, tls: {}, metrics: {serviceMonitor: {release: prometheus}},
		backup: {claim: backups, upload: {image: rclone}}, restore: {claim: backups},
		clients: {kafka: sasl, cert: x509, house: {auth: digest, password: {fromSecret: db, key: password}}}}},
	apps: {web: {image: nginx, replicas: 2, ports: [80], storage: [{name: www, mountPath: /www}], security: restricted, zookeeper: zk/kafka,
		files: {/etc/a: a}, secretFiles: {/etc/b: b}, secretEnv: {C: c}}}`

func TestNamespaceThenServicesThenStatefulSet(t *testing.T) {
	m := run(t, func(ctx *pulumi.Context) error {
		_, err := statefulapp.New(ctx, "web", &statefulapp.Args{
			Image: pulumi.String("nginx"), Ports: []statefulapp.Port{{Port: 80}}, Storage: []statefulapp.Volume{{MountPath: "/data"}},
		})
		return err
	})
	assert.Subset(t, m.waitsFor(t, "StatefulSet/web"), []string{"Namespace/web", "Service/web", "Service/web-client", "PersistentVolumeClaimPatch/web-data-0"})
	for _, service := range []string{"Service/web", "Service/web-client"} {
		assert.ElementsMatch(t, []string{"App/web", "Namespace/web"}, m.waitsFor(t, service))
	}
}

func TestAnEnsembleShrinksThenChangesThenIsProved(t *testing.T) {
	m := deploy(t, everything)
	order := []string{"Namespace/zk", "Service/zk-2", "Job/zk-shrink", "StatefulSet/zk", "Job/zk-prove", "ConfigMapPatch/zk-founded", "StatefulSet/web"}
	for i, id := range order[1:] {
		assert.Contains(t, m.waitsFor(t, id), order[i])
	}
}

func TestOnlyTheRunThatMakesAnEnsembleDoesNotWaitForShrink(t *testing.T) {
	const now = "2026-06-01T00:00:00Z"
	for name, c := range map[string]struct {
		created map[string]string
		waits   bool
	}{
		"first run":              {map[string]string{"Secret/zk-admin": now, "Service/zk-0": now}, false},
		"later run":              {nil, true},
		"the Secret made again":  {map[string]string{"Secret/zk-admin": now}, true},
		"the Service made again": {map[string]string{"Service/zk-0": now}, true},
	} {
		m := &recording{created: c.created}
		require.NoError(t, pulumi.RunErr(func(ctx *pulumi.Context) error {
			_, err := zookeeper.New(ctx, "zk", nil)
			return err
		}, pulumi.WithMocks("stateful", "test", m)))
		awaited := m.waitsFor(t, "StatefulSet/zk")
		assert.Equal(t, c.waits, slices.Contains(awaited, "Job/zk-shrink"), name)
		assert.Subset(t, awaited, []string{"Secret/zk-config", "Service/zk-2", "NetworkPolicy/zk"}, name)
	}
}

func TestNoServiceIsAwaited(t *testing.T) {
	services := 0
	for _, r := range deploy(t, everything).all {
		if strings.HasPrefix(r.id(), "Service/") {
			services++
			assert.Equal(t, "true", as[corev1.Service](t, r).Annotations["pulumi.com/skipAwait"], r.id())
		}
	}
	assert.Equal(t, 10, services)
}

func TestAnInventedServiceNameFlowsIntoTheStatefulSet(t *testing.T) {
	m := deploy(t, `apps: {bot: {image: bot, autoName: true}}`)
	assert.Empty(t, as[corev1.Service](t, m.get(t, "Service/bot")).Name)
	set := as[appsv1.StatefulSet](t, m.get(t, "StatefulSet/bot"))
	assert.Equal(t, "bot-0badcafe", set.Spec.ServiceName)
	assert.Equal(t, "bot", set.Name)
	assert.NotContains(t, m.waitsFor(t, "Service/bot"), "StatefulSet/bot")
}

// Pulumi deletes whatever holds an output of a resource that it deletes in order to replace.
func TestNothingThatIsReplacedFeedsAStatefulSetOrTheMarker(t *testing.T) {
	for _, r := range deploy(t, everything).all {
		if !strings.HasPrefix(r.id(), "StatefulSet/") && r.id() != "ConfigMapPatch/zk-founded" {
			continue
		}
		for property, sources := range r.PropertyDependencies {
			for _, source := range ids(sources.Urns) {
				assert.Regexp(t, "^Namespace/", source, "%s of %s", property, r.id())
			}
		}
	}
}

func TestParentAndProviderReachEveryChildOfTwoInstances(t *testing.T) {
	m := run(t, func(ctx *pulumi.Context) error {
		for _, cluster := range []string{"east", "west"} {
			provider, err := kubernetes.NewProvider(ctx, cluster, nil)
			require.NoError(t, err)
			_, err = zookeeper.New(ctx, cluster, &zookeeper.Args{Name: "zk", Clients: map[string]zookeeper.Client{"a": {}}}, pulumi.Provider(provider))
			require.NoError(t, err)
		}
		return nil
	})
	seen := map[string]bool{}
	for _, r := range m.all {
		assert.False(t, seen[r.id()], "%s is registered twice", r.id())
		if seen[r.id()] = true; strings.HasPrefix(r.Type, "kubernetes:") {
			cluster, _, _ := strings.Cut(r.Name, "-")
			assert.Contains(t, r.Provider, "pulumi:providers:kubernetes::"+cluster+"::", r.id())
			assert.Contains(t, []string{"App/" + cluster, "Ensemble/" + cluster}, idOf(r.Parent), r.id())
		}
	}
	for _, id := range []string{"StatefulSet/east", "StatefulSet/west"} {
		assert.Equal(t, "zk", as[appsv1.StatefulSet](t, m.get(t, id)).Name)
	}
}

func TestAConsumerOfAnyOutputWaits(t *testing.T) {
	m := run(t, func(ctx *pulumi.Context) error {
		app, err := statefulapp.New(ctx, "app", &statefulapp.Args{Image: pulumi.String("x"), Ports: []statefulapp.Port{{Port: 80}}})
		require.NoError(t, err)
		ensemble, err := zookeeper.New(ctx, "zk", nil)
		require.NoError(t, err)
		for source, outputs := range map[string]pulumi.Map{"app": app.Outputs(), "zk": ensemble.Outputs()} {
			for name, output := range outputs {
				require.NoError(t, ctx.RegisterResource("test:index:Consumer", source+" "+name, pulumi.Map{"value": output}, &kube.Resource{}))
			}
		}
		return nil
	}, inPreview)
	for id, want := range map[string]string{
		"app namespace": "app", "app service": "app", "app endpoint": "app-client.app.svc.cluster.local:80",
		"app hosts": "[app-0.app.app.svc.cluster.local]", "app selector": "pulumi-stateful/app=app",
		"zk namespace": "zk", "zk service": "zk", "zk endpoint": "zk-client.zk.svc.cluster.local:2181", "zk selector": "pulumi-stateful/app=zk",
		"zk hosts":   "[zk-0.zk.zk.svc.cluster.local zk-1.zk.zk.svc.cluster.local zk-2.zk.zk.svc.cluster.local]",
		"zk connect": "zk-0.zk.svc.cluster.local:2181,zk-1.zk.svc.cluster.local:2181,zk-2.zk.svc.cluster.local:2181",
	} {
		assert.Equal(t, want, fmt.Sprint(m.get(t, "Consumer/"+id).plain()["value"]))
		awaited := map[string]string{"ap": "StatefulSet/app", "zk": "Job/zk-prove"}[id[:2]]
		assert.Contains(t, m.waitsFor(t, "Consumer/"+id), awaited, id)
	}
}

func TestUnknownAndSecretInputsStayAtTheirLeaves(t *testing.T) {
	unknown := pulumi.UnsafeUnknownOutput(nil).ApplyT(func(any) string { return "" }).(pulumi.StringOutput)
	secret := pulumi.ToSecret(pulumi.String("hush")).(pulumi.StringOutput)
	m := run(t, func(ctx *pulumi.Context) error {
		_, err := statefulapp.New(ctx, "app", &statefulapp.Args{
			Namespace: unknown, Image: unknown, Replicas: new(2),
			Env:       map[string]pulumi.StringInput{"A": unknown, "B": pulumi.String("known")},
			SecretEnv: map[string]statefulapp.SecretValue{"S": {Value: secret}, "T": {Value: pulumi.String("plain")}},
			PodPatch:  map[string]any{"metadata": map[string]any{"annotations": map[string]any{"note": secret}}},
		})
		require.NoError(t, err)
		_, err = zookeeper.New(ctx, "zk", &zookeeper.Args{Image: unknown, ImagePullSecrets: []pulumi.StringInput{unknown}, Storage: zookeeper.Storage{Class: unknown}})
		return err
	}, inPreview)

	app := m.get(t, "StatefulSet/app")
	set := as[appsv1.StatefulSet](t, app)
	main := set.Spec.Template.Spec.Containers[0]
	assert.Equal(t, int32(2), *set.Spec.Replicas)
	assert.Equal(t, "[unknown]", main.Image)
	assert.Equal(t, []corev1.EnvVar{{Name: "B", Value: "known"}, {Name: "A", Value: "[unknown]"}}, main.Env[2:])
	template := app.inputs["spec"].ObjectValue()["template"].ObjectValue()
	assert.True(t, template["metadata"].ObjectValue()["annotations"].ObjectValue()["note"].IsSecret())
	assert.False(t, template["spec"].ContainsSecrets())
	assert.True(t, m.get(t, "Secret/app-env").inputs["data"].ContainsSecrets())

	job := as[batchv1.Job](t, m.get(t, "Job/zk-prove")).Spec.Template.Spec
	assert.Equal(t, "[unknown]", job.Containers[0].Image)
	assert.Equal(t, "[unknown]", job.ImagePullSecrets[0].Name)
	assert.Equal(t, "zookeeper", m.pod(t, "zk").Spec.Containers[0].Name)
}

func TestOnlySecretsHoldSecrets(t *testing.T) {
	for _, r := range deploy(t, everything).all {
		if strings.HasPrefix(r.id(), "Secret/") {
			assert.True(t, r.inputs["data"].IsSecret(), r.id())
		} else {
			assert.False(t, r.inputs.ContainsSecrets(), r.id())
		}
	}
}

func TestProtectionIsOnWhatHoldsData(t *testing.T) {
	protected := func(config string) (found []string) {
		for _, r := range deploy(t, config).all {
			if r.GetProtect() {
				found = append(found, r.id())
			}
		}
		return found
	}
	assert.Equal(t, []string{"Namespace/zk", "Secret/zk-admin", "Secret/zk-ca", "StatefulSet/zk"}, protected(`ensembles: {zk: {tls: true}}`))
	assert.Empty(t, protected(`apps: {a: {image: x}}, ensembles: {zk: {deletionProtection: false}}`))
	assert.Equal(t, []string{"Namespace/shared", "StatefulSet/b"},
		protected(`apps: {a: {image: x, namespace: shared}, b: {image: x, namespace: shared, createNamespace: false, storage: [{mountPath: /d}]}}`))
	assert.Equal(t, []string{"StatefulSet/a"}, protected(`apps: {a: {image: x, namespace: kube-system, storage: [{mountPath: /d}]}}`))
}

func TestArgsAreLeftAsTheyWere(t *testing.T) {
	first, err := parse(everything)
	require.NoError(t, err)
	second, err := parse(everything)
	require.NoError(t, err)
	app, ensemble := first.Apps["web"].Args, first.Ensembles["zk"]
	run(t, func(ctx *pulumi.Context) error {
		e, err := zookeeper.New(ctx, "zk", &ensemble)
		require.NoError(t, err)
		_, err = e.Wire(&app, "kafka")
		require.NoError(t, err)
		_, err = statefulapp.New(ctx, "web", &app)
		return err
	})
	assert.Equal(t, second.Apps["web"].Args, app)
	assert.Equal(t, second.Ensembles["zk"], ensemble)
}
