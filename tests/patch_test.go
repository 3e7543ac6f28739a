package tests

import (
	"os"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

func names[T any](items []T, name func(T) string) (found []string) {
	for _, item := range items {
		found = append(found, name(item))
	}
	return found
}

func containerNames(list []corev1.Container) []string {
	return names(list, func(c corev1.Container) string { return c.Name })
}

func envNames(c corev1.Container) []string {
	return names(c.Env, func(v corev1.EnvVar) string { return v.Name })
}

func TestAPatchAddsChangesAndRemoves(t *testing.T) {
	main := func(container string) corev1.Container {
		return deploy(t, app(`ports: [80], env: {A: a, B: b}, podPatch: {spec: {containers: [{name: a, `+container+`}]}}`)).pod(t, "a").Spec.Containers[0]
	}
	assert.Equal(t, []corev1.EnvVar{{Name: "B", Value: "1"}, {Name: "C", Value: "true"}},
		main(`env: [{name: A, $patch: delete}, {name: B, value: 1}, {name: C, value: true}]`).Env)
	assert.Equal(t, []string{"C"}, envNames(main(`env: [{$patch: replace}, {name: C}]`)))
	assert.Nil(t, main(`readinessProbe: null`).ReadinessProbe)
	assert.Equal(t, &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}},
		main(`readinessProbe: {exec: {command: [true]}}`).ReadinessProbe)
	tuned := main(`readinessProbe: {periodSeconds: 9}`).ReadinessProbe
	assert.Equal(t, []int{9, 80}, []int{int(tuned.PeriodSeconds), tuned.TCPSocket.Port.IntValue()})
	assert.Nil(t, deploy(t, patch(`affinity: null`)).pod(t, "a").Spec.Affinity)
}

// Each is modelled on how that software is usually run. They are built here, and not run.
func TestTheStatefulSetsThatPeopleWriteCanBeExpressed(t *testing.T) {
	text, err := os.ReadFile("testdata/workloads/common.yaml")
	require.NoError(t, err)
	s, err := parseFile(string(text))
	require.NoError(t, err)
	m := deployed(t, s)
	set := func(name string) appsv1.StatefulSetSpec {
		return as[appsv1.StatefulSet](t, m.get(t, "StatefulSet/"+name)).Spec
	}
	main := func(name string) corev1.Container { return m.pod(t, name).Spec.Containers[0] }

	assert.Equal(t, []string{"init-mysql", "clone-mysql"}, containerNames(m.pod(t, "mysql").Spec.InitContainers))
	assert.Equal(t, []string{"mysql", "xtrabackup"}, containerNames(m.pod(t, "mysql").Spec.Containers))
	assert.Equal(t, "mysql", main("mysql").VolumeMounts[1].SubPath)
	assert.Equal(t, []string{"nodetool", "drain"}, main("cassandra").Lifecycle.PreStop.Exec.Command)
	assert.Len(t, set("cassandra").VolumeClaimTemplates, 2)
	assert.Equal(t, new(int64(0)), m.pod(t, "redis").Spec.TerminationGracePeriodSeconds)
	assert.Empty(t, set("redis").VolumeClaimTemplates)
	assert.Equal(t, new(int32(0)), set("patroni").Replicas)
	assert.Equal(t, []string{"POD", "DOMAIN", "HOST", "ETCD_ADVERTISE_CLIENT_URLS", "ETCD_NAME"}, envNames(main("etcd")))
	assert.Equal(t, "broker", set("kafka").ServiceName)
	assert.Subset(t, envNames(main("kafka")), []string{"ZOOKEEPER_CONNECT", "ZOOKEEPER_PASSWORD"})
	assert.Equal(t, new(true), m.pod(t, "nats").Spec.ShareProcessNamespace)
}

func TestGoCanEditThePodWithTypes(t *testing.T) {
	m := run(t, func(ctx *pulumi.Context) error {
		_, err := statefulapp.New(ctx, "db", &statefulapp.Args{
			Image: pulumi.String("mysql"), Security: statefulapp.Restricted,
			Env: map[string]pulumi.StringInput{"ID": pulumi.String("$(POD)")},
			EditPod: func(pod *corev1.PodTemplateSpec) {
				pod.Spec.InitContainers = []corev1.Container{{Name: "z", Image: "x"}, {Name: "a", Image: "x"}}
				pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "POD", Value: "x"})
			},
			PodPatch: map[string]any{"spec": map[string]any{"containers": []corev1.Container{{Name: "sidecar", Image: "x"}}, "terminationGracePeriodSeconds": 0}},
		})
		return err
	})
	pod := m.pod(t, "db").Spec
	assert.Equal(t, []string{"z", "a"}, containerNames(pod.InitContainers))
	assert.Equal(t, []string{"db", "sidecar"}, containerNames(pod.Containers))
	assert.Equal(t, []string{"POD", "ID"}, envNames(pod.Containers[0]))
	assert.Equal(t, new(false), pod.InitContainers[0].SecurityContext.AllowPrivilegeEscalation)
	assert.Equal(t, new(int64(0)), pod.TerminationGracePeriodSeconds)
}
