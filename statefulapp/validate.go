package statefulapp

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// checkLimits runs first, so that nothing is built from input that is too large.
func (b *blueprint) checkLimits() {
	counts := map[string]int{
		"ports": len(b.Ports), "storage": len(b.Storage), "env": len(b.Env), "secretEnv": len(b.SecretEnv),
		"files": len(b.Files), "secretFiles": len(b.SecretFiles),
	}
	for _, key := range sortedKeys(counts) {
		if counts[key] > MaxItems {
			b.problems.Add(key, "has %d items; keep to %d", counts[key], MaxItems)
		}
	}
}

func (b *blueprint) checkArgs() {
	p := &b.problems
	p.Name("name", b.Name, MaxNameLength)
	if b.namespace != b.Name {
		p.Label("namespace", b.namespace)
	}
	p.Subdomain("clusterDomain", b.ClusterDomain)
	p.Between("replicas", *b.Replicas, 0, MaxReplicas)
	if image, known := kube.Known(b.Image); known && image == "" {
		p.Add("image", "is missing; name one, as in nginx:1.27")
	} else if strings.ContainsAny(image, " \t\r\n") {
		p.Add("image", "%q holds white space; remove it", image)
	}
	for i, secret := range b.ImagePullSecrets {
		b.checkName(problem.Index("imagePullSecrets", i), secret)
	}
	p.OneOf("security", string(b.Security), string(Restricted), string(OpenShift), string(NoSecurity))
	p.OneOf("spread.zone", string(b.Spread.Zone), string(Preferred), string(Required), string(NoSpread))
	p.OneOf("spread.node", string(b.Spread.Node), string(Preferred), string(Required), string(NoSpread))
	p.OneOf("podManagementPolicy", b.PodManagementPolicy, "OrderedReady", "Parallel")
	if b.Timeout != 0 && b.Timeout < time.Second {
		p.Add("timeout", "%s is too short; write a duration such as 10m", b.Timeout)
	}
	b.checkPorts()
	b.checkServices()
	b.checkStorage()
	b.checkEnv()
	b.checkFiles("files", b.Files)
	b.checkFiles("secretFiles", b.SecretFiles)
}

func (b *blueprint) checkName(at string, input pulumi.StringInput) {
	if name, known := kube.Known(input); known {
		b.problems.Subdomain(at, name)
	}
}

func (b *blueprint) checkPorts() {
	for i, port := range b.Ports {
		at := problem.Index("ports", i)
		b.problems.Between(at+".port", port.Port, 1, 65535)
		b.problems.OneOf(at+".protocol", port.Protocol, "TCP", "UDP", "SCTP")
		b.problems.Reasons(at+".name", port.Name, validation.IsValidPortName(port.Name))
		if slices.ContainsFunc(b.Ports[:i], func(other Port) bool {
			return other.Name == port.Name || other.Port == port.Port && other.Protocol == port.Protocol
		}) {
			b.problems.Add(at, "repeats the name or number of an earlier port; change or remove it")
		}
	}
}

func (b *blueprint) checkServices() {
	p, service := &b.problems, b.Service
	if b.ServiceName != "" {
		p.Name("serviceName", b.ServiceName, validation.DNS1035LabelMaxLength)
	}
	if b.ServiceName != "" && b.AutoName {
		p.Add("serviceName", "is set together with autoName; keep one of them")
	}
	if b.ServiceName == b.Name+clientSuffix && len(b.Ports) > 0 {
		p.Add("serviceName", "%q is the client Service's name; choose another", b.ServiceName)
	}
	p.OneOf("service.type", service.Type, "ClusterIP", "NodePort", "LoadBalancer")
	if len(b.Ports) == 0 && (service.Type != "ClusterIP" || len(service.Annotations) > 0) {
		p.Add("service", "has no effect, because without ports there is no client Service; add ports")
	}
	var names []string
	for _, port := range b.Ports {
		names = append(names, port.Name)
	}
	for i, name := range service.Ports {
		if !slices.Contains(names, name) {
			p.Add(problem.Index("service.ports", i), "%q is not the name of a port; %s", name, problem.Suggest(name, names))
		} else if slices.Contains(service.Ports[:i], name) {
			p.Add(problem.Index("service.ports", i), "%q is listed twice; remove one", name)
		}
	}
	for _, key := range sortedKeys(service.Annotations) {
		p.Reasons("service.annotations", key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if service.NodePort == 0 {
		return
	}
	p.Between("service.nodePort", service.NodePort, 1, 65535)
	if service.Type == "ClusterIP" {
		p.Add("service.nodePort", "needs a Service with node ports; set service.type to NodePort")
	} else if service.NodePort < 30000 || service.NodePort > 32767 {
		b.warnings.Add("service.nodePort", "%d is outside 30000 to 32767, the range that most clusters allow", service.NodePort)
	}
}

func (b *blueprint) checkStorage() {
	for i, volume := range b.Storage {
		at := problem.Index("storage", i)
		b.problems.Label(at+".name", volume.Name)
		if volume.Name == filesVolume || volume.Name == secretFilesVolume ||
			slices.ContainsFunc(b.Storage[:i], func(other Volume) bool { return other.Name == volume.Name }) {
			b.problems.Add(at+".name", "%q is taken; give each volume a name of its own", volume.Name)
		}
		if volume.MountPath != "" && !path.IsAbs(volume.MountPath) {
			b.problems.Add(at+".mountPath", "%q is not absolute; start it with /", volume.MountPath)
		}
		if path.IsAbs(volume.SubPath) || slices.Contains(strings.Split(volume.SubPath, "/"), "..") {
			b.problems.Add(at+".subPath", "%q leaves the volume; write a relative path without ..", volume.SubPath)
		}
		if volume.ExistingClaim != nil {
			b.checkName(at+".existingClaim", volume.ExistingClaim)
			if volume.Size != "" || volume.Class != nil {
				b.problems.Add(at, "has existingClaim, whose size and class are its own; remove size and class")
			}
			continue
		}
		b.problems.Size(at+".size", volume.Size)
		if class, known := kube.Known(volume.Class); known && class != "" {
			b.problems.Subdomain(at+".class", class)
		}
	}
}

func (b *blueprint) checkEnv() {
	for _, name := range sortedKeys(b.Env) {
		b.problems.Reasons("env", name, validation.IsEnvVarName(name))
	}
	for _, name := range sortedKeys(b.SecretEnv) {
		at := problem.Join("secretEnv", name)
		b.problems.Reasons("secretEnv", name, validation.IsEnvVarName(name))
		if _, twice := b.Env[name]; twice {
			b.problems.Add(at, "is in env as well; remove one")
		}
		b.problems.Include(at, b.SecretEnv[name].Validate())
	}
	b.checkContentSize("secretEnv", b.ownSecretEnv())
}

// Validate reports whether the value has exactly one source.
func (v SecretValue) Validate() error {
	var problems problem.List
	switch {
	case (v.Value == nil) == (v.FromSecret == ""), v.Value != nil && v.Key != "":
		problems.Add("", "needs either a value, or fromSecret and key")
	case v.Value == nil && v.Key == "":
		problems.Add("key", "is missing; name the key in the Secret %q", v.FromSecret)
	case v.Value == nil:
		problems.Subdomain("fromSecret", v.FromSecret)
		problems.Reasons("key", v.Key, validation.IsConfigMapKey(v.Key))
	}
	return problems.Err()
}

func (b *blueprint) checkFiles(at string, files map[string]pulumi.StringInput) {
	for _, file := range sortedKeys(files) {
		if !path.IsAbs(file) || path.Clean(file) != file || file == "/" || strings.HasPrefix(file, "/..") {
			b.problems.Add(at, "%q is not the plain absolute path of a file; write it as in /etc/app/app.conf", file)
			continue
		}
		for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
			if _, clash := files[dir]; clash {
				b.problems.Add(at, "%q is a file and also the directory of %q; remove one", dir, file)
			}
		}
	}
	b.checkContentSize(at, files)
}

func (b *blueprint) checkContentSize(at string, values map[string]pulumi.StringInput) {
	total := 0
	for _, value := range values {
		text, _ := kube.Known(value)
		total += len(text)
	}
	if total > MaxContentBytes {
		b.problems.Add(at, "holds %d bytes in all; keep to %d, and put larger files in the image or on a volume", total, MaxContentBytes)
	}
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
