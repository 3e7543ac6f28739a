package cluster

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// It takes the default class away, so it is not parallel.
func TestUpSaysWhyItIsStuck(t *testing.T) {
	harness.NeedLab(t)
	s := harness.NewStack(t)
	strict, quota := harness.NewNamespace(t), harness.NewNamespace(t)
	strict.Create("restricted")
	quota.Create("privileged")
	quota.Kubectl("create", "quota", "none", "--hard=pods=0")
	makeDefault := func(value string) {
		s.Kubectl("annotate", "--overwrite", "storageclass", "standard", "storageclass.kubernetes.io/is-default-class="+value)
	}
	makeDefault("false")
	t.Cleanup(func() { makeDefault("true") })

	faults := map[string]struct{ keys, cause, remedy string }{
		"class":     {`storage: [{mountPath: /d, class: typo}]`, `"typo" not found`, "Create that StorageClass"},
		"classless": {`storage: [{mountPath: /d}]`, "no storage class is set", "has no default StorageClass"},
		"rejected":  {`storage: [{mountPath: /d, class: rejecting}]`, "the pool is exhausted", "The provisioner rejects the claim"},
		"large":     {`resources: {requests: {cpu: 999}}`, "Insufficient cpu", "Lower resources"},
		"image":     {`image: "localhost:1/missing:1"`, "cannot pull localhost:1/missing:1", "Kubernetes tries again"},
		"secret":    {`secretEnv: {X: {fromSecret: absent, key: x}}`, `secret "absent" not found`, "Create the Secret absent"},
		"mount": {`podPatch: {spec: {volumes: [{name: v, secret: {secretName: gone}}], containers: [{name: mount, volumeMounts: [{name: v, mountPath: /v}]}]}}`,
			"pod mount-0 cannot mount a volume", `secret "gone" not found`},
		"crash": {`command: [sh, -c, "echo last words; exit 3"], ports: [80]`, "exited with status 3. Its last lines: last words", "logs crash-0 -c crash --previous"},
		"init": {`podPatch: {spec: {initContainers: [{name: setup, image: "$BUSYBOX", command: [sh, -c, "echo no schema; exit 4"]}]}}`,
			"exited with status 4. Its last lines: no schema", "logs init-0 -c setup"},
		"quota":  {`createNamespace: false, namespace: ` + quota.Name, "exceeded quota", "raise the quota"},
		"strict": {`createNamespace: false, namespace: ` + strict.Name, "violates PodSecurity", "Set security: restricted"},
	}
	for name, fault := range faults {
		s.AddApp(name, "keepWaiting: true, "+fault.keys)
	}
	up := s.Start()
	for _, fault := range faults {
		up.Await(fault.cause, fault.remedy)
	}
	assert.Regexp(t, `StatefulSet crash .*warning: container crash of pod crash-0`, up.Output(), "it is said on the resource")
	select {
	case <-up.Done():
		require.FailNow(t, "the causes must be said while the update still waits")
	default:
	}
}

func TestABrokenAppIsRepairedByAnEdit(t *testing.T) {
	harness.NeedSoak(t)
	t.Parallel()
	s := harness.NewStack(t)
	s.AddApp("app", `replicas: 2, timeout: 10s, probes: {readiness: {exec: {command: ["false"]}}}`)
	s.UpFails("timed out")
	s.SetApp("app", "probes: null, timeout: 3m")
	assert.Contains(t, s.Up(), "pod app-0 is out of date and not ready")
	s.AwaitRollout("app")
}

// asServiceAccount returns a kubeconfig for a new account that has only the given Role.
func asServiceAccount(s *harness.Stack, role string) string {
	s.Kubectl("create", "serviceaccount", role)
	s.Kubectl("create", "rolebinding", role, "--role", role, "--serviceaccount", s.Name+":"+role)
	config, err := clientcmd.LoadFromFile(harness.Kubeconfig)
	require.NoError(s.T, err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: s.Kubectl("create", "token", role)}
	}
	file := filepath.Join(s.T.TempDir(), "kubeconfig")
	require.NoError(s.T, clientcmd.WriteToFile(*config, file))
	return file
}

func TestMissingRightsAreNamedThroughTheProvidersKubeconfig(t *testing.T) {
	t.Parallel()
	s := harness.NewStack(t)
	s.Create("privileged")
	s.Kubectl("create", "role", "blind", "--verb=get,create,patch,list,watch", "--resource=services,statefulsets,poddisruptionbudgets,events")
	s.Edit(nil, `"kubernetes:kubeconfig": `+asServiceAccount(s, "blind"))
	s.AddApp("app", "createNamespace: false")
	s.UpFails("nothing was changed", `{apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}`)
	assert.Empty(t, s.Kubectl("get", "services", "-o", "name"))
}

func TestAnUpdateThatCannotReachTheClusterIsRefusedAndItsPreviewPasses(t *testing.T) {
	t.Parallel()
	s := harness.NewStack(t)
	s.Edit(nil, `"kubernetes:kubeconfig": '{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "x"}}],
		"clusters": [{"name": "x", "cluster": {"server": "https://127.0.0.1:1"}}]}'`)
	s.AddApp("app", "createNamespace: false")
	assert.Contains(t, s.Pulumi("preview"), "not checked against the cluster")
	s.UpFails("nothing was changed", "connection refused")
}
