package soak

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// tool is a path in one of the directories that `tests/lab/install languages release` fills.
func tool(path ...string) string { return filepath.Join(os.Getenv("LAB"), filepath.Join(path...)) }

func write(t testing.TB, file, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o755))
}

func contentOf(t testing.TB, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// exampleIn returns a stack with a copy of an example, and the package's schema with a version.
func exampleIn(t *testing.T, language string) (s *harness.Stack, schema string) {
	needSoak(t)
	s, schema = harness.NewPackageStack(t), filepath.Join(t.TempDir(), "schema.json")
	project := filepath.Join(s.Dir, "Pulumi.yaml")
	require.NoError(t, os.Remove(project))
	require.NoError(t, os.CopyFS(s.Dir, os.DirFS(filepath.Join(harness.Root, "examples", language))))
	write(t, project, strings.Replace(contentOf(t, project), "stateful-"+language, "stateful", 1))
	write(t, schema, strings.Replace(contentOf(t, harness.Root, "cmd/pulumi-resource-stateful/schema.json"), "{", `{"version": "1.0.0",`, 1))
	return s, schema
}

func requireWiredPreview(s *harness.Stack) {
	diff := s.Preview().StdOut
	for _, text := range []string{"StatefulSet::zk", "StatefulSet::worker", "5Gi", "ZOOKEEPER_PASSWORD", "TOKEN", "sleep 86400", "zk-client.zk.svc.cluster.local:2181/worker"} {
		assert.Contains(s.T, diff, text)
	}
	assert.NotContains(s.T, diff, "change-me")
}

// requireTypeErrors spoils a program in turn, to show that its type check can fail.
func requireTypeErrors(s *harness.Stack, file string, check []string, edits map[string]string) {
	program := contentOf(s.T, s.Dir, file)
	for right, wrong := range edits {
		write(s.T, filepath.Join(s.Dir, file), strings.Replace(program, right, wrong, 1))
		command := exec.Command(check[0], check[1:]...)
		command.Dir = s.Dir
		output, err := command.CombinedOutput()
		assert.Error(s.T, err, wrong)
		assert.Contains(s.T, string(output), file)
	}
}

func TestThePackageInTypeScript(t *testing.T) {
	s, schema := exampleIn(t, "typescript")
	s.SetEnv("PATH", tool("node/bin")+":"+s.Env["PATH"])
	harness.Command(t, s.Dir, nil, "cp", "-a", tool("node/node_modules"), ".")
	node, sdk := tool("node/bin/node"), filepath.Join(s.Dir, "node_modules", "pulumi-stateful")
	tsc := filepath.Join(s.Dir, "node_modules/typescript/bin/tsc")
	harness.Command(t, s.Dir, nil, tool("bin/write-sdk"), schema, sdk, "nodejs")
	harness.Command(t, sdk, nil, node, tsc)
	harness.Command(t, sdk, nil, "cp", "package.json", "bin/")
	check := []string{node, tsc, "--noEmit"}
	harness.Command(t, s.Dir, nil, check...)
	requireWiredPreview(s)
	requireTypeErrors(s, "index.ts", check, map[string]string{"replicas: 3": `replicas: "three"`, `"digest"`: `"digets"`})
}

func TestThePackageInPython(t *testing.T) {
	s, schema := exampleIn(t, "python")
	// Last, since it holds an older pulumi.
	s.SetEnv("PATH", s.Env["PATH"]+":"+tool("python/bin"))
	harness.Command(t, s.Dir, nil, tool("python/bin/python"), "-m", "venv", "--system-site-packages", "--without-pip", "venv")
	harness.Command(t, s.Dir, nil, tool("bin/write-sdk"), schema, "sdk", "python")
	require.NoError(t, os.Rename(filepath.Join(s.Dir, "sdk/pulumi_stateful"), filepath.Join(s.Dir, "pulumi_stateful")))
	write(t, filepath.Join(s.Dir, "pulumi_stateful-1.0.0.dist-info/METADATA"), "Metadata-Version: 2.1\nName: pulumi_stateful\nVersion: 1.0.0\n")
	check := []string{tool("python/bin/mypy"), "--follow-imports=silent", "__main__.py"}
	harness.Command(t, s.Dir, nil, check...)
	requireWiredPreview(s)
	requireTypeErrors(s, "__main__.py", check, map[string]string{"replicas=3": `replicas="three"`, "Auth.DIGEST": "Auth.DIGETS"})
}

// outside returns a stack that has no plugin of ours, with a YAML program of one app.
func outside(t *testing.T) *harness.Stack {
	s := harness.NewStackOf(t, "stateful", "none")
	s.SetEnv("PULUMI_HOME", t.TempDir())
	s.UseYAML(`resources:
  web:
    type: stateful:statefulapp:App
    properties: {namespace: $NAMESPACE, image: "$BUSYBOX", command: [sh, -c, "trap exit TERM; sleep 86400 & wait"]}
`)
	return s
}

// release runs the release's own config for this machine's platform alone. It leaves out the two
// settings that would have every package compiled anew.
func release(t *testing.T) (dist, version string) {
	var config map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(contentOf(t, harness.Root, ".goreleaser.yaml")), &config))
	for _, item := range config["builds"].([]any) {
		build := item.(map[string]any)
		build["goos"], build["goarch"], build["flags"] = []string{runtime.GOOS}, []string{runtime.GOARCH}, nil
		build["env"] = []string{"CGO_ENABLED=" + harness.Command(t, "", nil, "go", "env", "CGO_ENABLED")}
	}
	dist, file := filepath.Join(t.TempDir(), "dist"), filepath.Join(t.TempDir(), "goreleaser.yaml")
	config["dist"] = dist
	text, err := yaml.Marshal(config)
	require.NoError(t, err)
	write(t, file, string(text))
	harness.Command(t, harness.Root, nil, tool("release/bin/goreleaser"), "release", "--snapshot", "--config", file)
	var metadata struct{ Version string }
	require.NoError(t, json.Unmarshal([]byte(contentOf(t, dist, "metadata.json")), &metadata))
	return dist, metadata.Version
}

func TestThePackageAndTheKubectlPluginInstallFromARelease(t *testing.T) {
	needSoak(t)
	dist, version := release(t)
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer server.Close()
	s := outside(t)
	s.Pulumi("package", "add", "stateful@"+version, "--server", server.URL)
	s.Up()
	assert.Contains(t, s.Pulumi("plugin", "ls"), version)

	root := t.TempDir()
	env := []string{"KREW_ROOT=" + root, "KREW_NO_UPGRADE_CHECK=1", "PATH=" + filepath.Join(root, "bin") + ":" + os.Getenv("PATH")}
	archive := fmt.Sprintf("%s/kubectl-stateful-v%s-%s-%s.tar.gz", dist, version, runtime.GOOS, runtime.GOARCH)
	harness.Command(t, root, env, tool("release/bin/krew"), "install", "--manifest", filepath.Join(dist, "krew/stateful.yaml"), "--archive", archive)
	s.Apply(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: theirs}, spec: {replicas: 0, serviceName: theirs, selector: {matchLabels: {app: theirs}},
 template: {metadata: {labels: {app: theirs}}, spec: {containers: [{name: main, image: "their/image:1"}]}}}}`)
	assert.Contains(t, harness.Command(t, root, env, "kubectl", "stateful", "import", "theirs", "--kubeconfig", harness.Kubeconfig, "-n", s.Name), "their/image:1")
	s.Destroy()
}

// serveGit serves the checkout's last commit, tagged v1.0.0. Pulumi clones over nothing but HTTPS and SSH.
func serveGit(t *testing.T) (url, certificate string) {
	root := t.TempDir()
	repository := filepath.Join(root, "team", "stateful.git")
	harness.Command(t, root, nil, "git", "init", "--bare", "--initial-branch=main", repository)
	harness.Command(t, harness.Root, nil, "git", "push", "--no-verify", repository, "HEAD:refs/heads/main", "HEAD:refs/tags/v1.0.0")
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	// The CLI takes a URL with a port for a local path. The lab's own network has this one free.
	require.NoError(t, server.Listener.Close())
	server.Listener, err = net.Listen("tcp", "127.0.0.1:443")
	require.NoError(t, err)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate = filepath.Join(root, "ca.pem")
	write(t, certificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return "https://127.0.0.1/team/stateful.git", certificate
}

func TestThePackageInstallsFromGit(t *testing.T) {
	needSoak(t)
	url, certificate := serveGit(t)
	s := outside(t)
	s.SetEnv("SSL_CERT_FILE", certificate)
	// The lab's Go host is too old to be told where a plugin's source is, so it is started there.
	host := filepath.Join(t.TempDir(), "pulumi-language-go")
	write(t, host, `#!/bin/sh
cd "$(dirname "$(find "$PULUMI_HOME/plugins" -name PulumiPlugin.yaml)")" && exec `+tool("bin/go-host")+` "$@"`)
	if _, err := os.Stat(tool("bin/go-host")); err == nil {
		s.SetEnv("PATH", filepath.Dir(host)+":"+s.Env["PATH"])
		// That host also takes the module pulumi-cloud-sdk for a provider.
		version := harness.Command(t, harness.Root, nil, "go", "list", "-m", "-f", "{{.Version}}", "github.com/pulumi/pulumi-cloud-sdk/go")
		write(t, filepath.Join(s.Env["PULUMI_HOME"], "plugins", "resource-cloud-sdk-"+version, "pulumi-resource-cloud-sdk"), "")
	}
	// Pulumi downloads the providers that a plugin's source names, whatever is on the path.
	provider, err := exec.LookPath("pulumi-resource-kubernetes")
	require.NoError(t, err)
	version := harness.Command(t, harness.Root, nil, "go", "list", "-m", "-f", "{{.Version}}", "github.com/pulumi/pulumi-kubernetes/sdk/v4")
	s.Pulumi("plugin", "install", "resource", "kubernetes", version, "--file", provider)
	s.Pulumi("package", "add", url+"/cmd/pulumi-resource-stateful@v1.0.0")
	s.Up()
	assert.True(t, harness.IsReady(*s.Pod("web-0")))
	s.Destroy()
}
