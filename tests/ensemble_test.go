package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/yaml"
)

// templates returns the pod template of every StatefulSet, Job and CronJob.
func (m *recording) templates(t require.TestingT) map[string]corev1.PodTemplateSpec {
	found := map[string]corev1.PodTemplateSpec{}
	for _, r := range m.all {
		switch kind, _, _ := strings.Cut(r.id(), "/"); kind {
		case "StatefulSet":
			found[r.id()] = m.pod(t, r.Name)
		case "Job":
			found[r.id()] = as[batchv1.Job](t, r).Spec.Template
		case "CronJob":
			found[r.id()] = as[batchv1.CronJob](t, r).Spec.JobTemplate.Spec.Template
		}
	}
	return found
}

func TestEveryPodMeetsRestrictedPodSecurity(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	violations := func(pod corev1.PodTemplateSpec) string {
		result := policy.AggregateCheckResults(evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec))
		return result.ForbiddenDetail()
	}
	templates := deploy(t, everything).templates(t)
	require.Len(t, templates, 7)
	for id, pod := range templates {
		assert.Empty(t, violations(pod), id)
	}
	const sidecars = `podPatch: {spec: {initContainers: [{name: i, image: x}], containers: [{name: s, image: x}]}}`
	m := deploy(t, `apps: {a: {image: x, security: openshift, `+sidecars+`}, b: {image: x}}`)
	assert.Empty(t, violations(m.pod(t, "a")))
	assert.Nil(t, m.pod(t, "a").Spec.SecurityContext.RunAsUser)
	assert.NotEmpty(t, violations(m.pod(t, "b")))
}

func TestJobsInheritWhatTheyNeedAndNoMore(t *testing.T) {
	m := deploy(t, `ensembles: {zk: {imagePullSecrets: [registry], backup: {claim: b}, podPatch: {
		metadata: {annotations: {mesh: "off"}, labels: {team: a}},
		spec: {serviceAccountName: sa, priorityClassName: high, nodeSelector: {pool: db}, tolerations: [{key: db}],
			containers: [{name: zookeeper, image: mirror/zk, imagePullPolicy: Always}, {name: sidecar, image: x}]}}}}`)
	member := m.pod(t, "zk").Spec
	for _, id := range []string{"Job/zk-shrink", "Job/zk-prove", "CronJob/zk-backup"} {
		job := m.templates(t)[id]
		require.Len(t, job.Spec.Containers, 1)
		assert.Equal(t, map[string]string{"pulumi-stateful/ensemble": "zk"}, job.Labels)
		assert.Equal(t, "off", job.Annotations["mesh"])
		inherited := func(pod corev1.PodSpec) []any {
			main := pod.Containers[0]
			return []any{main.Image, main.ImagePullPolicy, main.SecurityContext, pod.SecurityContext, pod.ImagePullSecrets,
				pod.ServiceAccountName, pod.PriorityClassName, pod.NodeSelector, pod.Tolerations}
		}
		assert.Equal(t, inherited(member), inherited(job.Spec), id)
	}
}

func TestWhichEditsRestartTheMembers(t *testing.T) {
	pod := func(keys string) corev1.PodTemplateSpec { return deploy(t, "ensembles: {zk: {"+keys+"}}").pod(t, "zk") }
	for keys, restarts := range map[string]bool{
		"replicas: 5": false, "observers: 2": false, "storage: 9Gi": false, "recheck: x": false, "allowDowntime: true": false,
		"timeout: 1h": false, "service: {type: NodePort}": false, "backup: {claim: b}": false, "restore: {claim: b}": false,
		"adopt: bitnami": false, "clients: {a: digest}": false, "deletionProtection: false": false,
		"clients: {a: sasl}": true, "settings: {tickTime: 1000}": true, "metrics: true": true, "image: zookeeper:3.9.5": true,
	} {
		assert.Equal(t, restarts, !assert.ObjectsAreEqual(pod(""), pod(keys)), keys)
	}
}

func TestTheHeapFollowsTheLimit(t *testing.T) {
	for keys, heap := range map[string]string{
		"": "768", "resources: {limits: {memory: 256Mi}}": "96", "resources: {requests: {memory: 4Gi}}": "3072",
		"podPatch: {spec: {containers: [{name: zookeeper, resources: {limits: {memory: 2Gi}}}]}}": "1536",
	} {
		assert.Contains(t, deploy(t, "ensembles: {zk: {"+keys+"}}").pod(t, "zk").Spec.Containers[0].Env, corev1.EnvVar{Name: "ZK_SERVER_HEAP", Value: heap}, keys)
	}
}

func TestOnlyDeclaredPortsAreOpenToOtherPods(t *testing.T) {
	m := deploy(t, `ensembles: {zk: {tls: true, metrics: true, podPatch: {spec: {containers: [{name: s, image: x, ports: [{containerPort: 9000}]}]}}}}`)
	var open []int
	for _, port := range as[networkingv1.NetworkPolicy](t, m.get(t, "NetworkPolicy/zk")).Spec.Ingress[1].Ports {
		open = append(open, port.Port.IntValue())
	}
	assert.Equal(t, []int{2281, 7000, 9000}, open)
	assert.Contains(t, m.pod(t, "zk").Annotations["script.pulumi-stateful/zoo.cfg"],
		"metricsProvider.className=org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider\nmetricsProvider.httpPort=7000\n")
}

func TestEachAlertFiresOnItsFaultAlone(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs promtool; run make test")
	}
	rules, err := yaml.Marshal(deploy(t, everything).get(t, "PrometheusRule/zk").plain()["spec"])
	require.NoError(t, err)
	cases, err := os.ReadFile("testdata/alerts.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), cases, 0o600))
	output, err := exec.Command("promtool", "test", "rules", filepath.Join(dir, "alerts.yaml")).CombinedOutput()
	require.NoError(t, err, string(output))
}
