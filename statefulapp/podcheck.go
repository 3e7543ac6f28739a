package statefulapp

import (
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// checkPod finds what Kubernetes would reject only when it comes to make a pod, long after a
// preview has passed.
func (b *blueprint) checkPod(unpatched *corev1.PodTemplateSpec) {
	p, spec := &b.problems, &b.pod.Spec
	b.checkPodMetadata(unpatched)
	if spec.RestartPolicy != "" && spec.RestartPolicy != corev1.RestartPolicyAlways {
		p.Add("podPatch.spec.restartPolicy", "%q is not possible in a StatefulSet; remove it", spec.RestartPolicy)
	}
	if grace := spec.TerminationGracePeriodSeconds; grace != nil && *grace < 0 {
		p.Add("podPatch.spec.terminationGracePeriodSeconds", "%d is negative; write 0 or more", *grace)
	}
	var volumes, names, mounted []string
	for _, volume := range b.claimedVolumes() {
		volumes = append(volumes, volume.Name)
	}
	for _, volume := range spec.Volumes {
		if slices.Contains(volumes, volume.Name) && !p.Covers("storage") {
			p.Add("podPatch.spec.volumes", "%q is also the name of another volume; rename one", volume.Name)
		}
		if !slices.ContainsFunc(b.Storage, func(own Volume) bool { return own.Name == volume.Name }) {
			p.Label("podPatch.spec.volumes", volume.Name)
		}
		volumes = append(volumes, volume.Name)
	}
	for container := range containers(spec) {
		if slices.Contains(names, container.Name) {
			p.Add("podPatch.spec", "two containers are named %q; rename one", container.Name)
		}
		names = append(names, container.Name)
		b.checkContainer(container, &unpatched.Spec.Containers[0], volumes)
		for _, mount := range container.VolumeMounts {
			mounted = append(mounted, mount.Name)
		}
	}
	for i, volume := range b.Storage {
		if !slices.Contains(mounted, volume.Name) && !p.Covers("podPatch") {
			p.Add(problem.Index("storage", i)+".mountPath", "is missing, and no container mounts %q, so nothing would be stored; add it", volume.Name)
		}
	}
}

func (b *blueprint) checkPodMetadata(unpatched *corev1.PodTemplateSpec) {
	const labels, annotations = "podPatch.metadata.labels", "podPatch.metadata.annotations"
	for _, key := range sortedKeys(unpatched.Labels) {
		if b.pod.Labels[key] != unpatched.Labels[key] {
			b.problems.Add(labels, "changes %q, which selects the pods; leave it alone", key)
		}
	}
	for _, key := range sortedKeys(b.pod.Labels) {
		if _, own := unpatched.Labels[key]; !own {
			b.problems.Reasons(labels, key, validation.IsQualifiedName(key))
			b.problems.Reasons(problem.Join(labels, key), b.pod.Labels[key], validation.IsValidLabelValue(b.pod.Labels[key]))
		}
	}
	for _, key := range sortedKeys(b.pod.Annotations) {
		b.problems.Reasons(annotations, key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if err := apivalidation.ValidateAnnotationsSize(b.pod.Annotations); err != nil {
		b.problems.Add(annotations, "%v; shorten them", err)
	}
}

func (b *blueprint) checkContainer(container, main *corev1.Container, volumes []string) {
	p := &b.problems
	at := "podPatch.spec.containers[" + container.Name + "]"
	if slices.ContainsFunc(b.pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name }) {
		at = "podPatch.spec.initContainers[" + container.Name + "]"
	}
	isMain := container.Name == main.Name
	// A problem is laid at the key in Args unless the patch changed that part.
	blame := func(key, patchKey string, before, after any) string {
		if isMain && reflect.DeepEqual(before, after) {
			return key
		}
		return problem.Join(at, patchKey)
	}
	if !isMain {
		p.Label(at+".name", container.Name)
	}
	if container.Image == "" && (!isMain || main.Image != "") {
		p.Add(at, "has no image; give it one, or use the name %q to change the main container", main.Name)
	}
	b.checkResources(blame("resources", "resources", main.Resources, container.Resources), container.Resources)
	b.checkProbe(blame("probes.readiness", "readinessProbe", main.ReadinessProbe, container.ReadinessProbe), container, container.ReadinessProbe)
	b.checkProbe(blame("probes.liveness", "livenessProbe", main.LivenessProbe, container.LivenessProbe), container, container.LivenessProbe)
	b.checkProbe(blame("probes.startup", "startupProbe", main.StartupProbe, container.StartupProbe), container, container.StartupProbe)
	for _, port := range container.Ports {
		if !isMain || !slices.Contains(main.Ports, port) {
			p.Between(at+".ports.containerPort", int(port.ContainerPort), 1, 65535)
		}
	}
	for _, variable := range container.Env {
		if variable.Value != "" && variable.ValueFrom != nil {
			p.Add(at+".env", "%q has both value and valueFrom; set one of them to null", variable.Name)
		}
	}
	var paths []string
	for _, mount := range container.VolumeMounts {
		at := blame("storage", "volumeMounts", main.VolumeMounts, container.VolumeMounts)
		if !slices.Contains(volumes, mount.Name) {
			p.Add(at, "there is no volume %q; %s", mount.Name, problem.Suggest(mount.Name, volumes))
		}
		if slices.Contains(paths, path.Clean(mount.MountPath)) || mount.MountPath == "" {
			p.Add(at, "%q is empty, or mounted twice among the volumes and files; give each a path of its own", mount.MountPath)
		}
		paths = append(paths, path.Clean(mount.MountPath))
	}
}

func (b *blueprint) checkResources(at string, resources corev1.ResourceRequirements) {
	known := []string{"cpu", "memory", "ephemeral-storage"}
	check := func(at string, list corev1.ResourceList) {
		for _, name := range sortedKeys(list) {
			amount, at := list[name], problem.Join(at, string(name))
			switch {
			case !slices.Contains(known, string(name)) && !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), "hugepages-"):
				b.problems.Add(at, "unknown resource; %s", problem.Suggest(string(name), known))
			case amount.Sign() < 0:
				b.problems.Add(at, "%s is negative; write 0 or more", amount.String())
			case name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
				b.problems.Bytes(at, amount)
			}
			// The API server rounds to thousandths, which would show as a change after each refresh.
			amount.RoundUp(-3)
			list[name] = amount
		}
	}
	check(at+".limits", resources.Limits)
	check(at+".requests", resources.Requests)
	for _, name := range sortedKeys(resources.Requests) {
		request, at := resources.Requests[name], at+".requests."+string(name)
		if limit, ok := resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			b.problems.Add(at, "%s is above the limit of %s; lower it or raise the limit", request.String(), limit.String())
		}
	}
}

func (b *blueprint) checkProbe(at string, container *corev1.Container, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	if handlers(probe) != 1 {
		b.problems.Add(at, "has %d handlers; give it one of exec, httpGet, tcpSocket and grpc", handlers(probe))
		return
	}
	var port string
	if probe.HTTPGet != nil {
		port = probe.HTTPGet.Port.String()
	} else if probe.TCPSocket != nil {
		port = probe.TCPSocket.Port.String()
	}
	named := strings.Trim(port, "0123456789") != ""
	if port == "0" || named && !slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == port }) {
		b.problems.Add(at, "%q is not a port of the container; write a number or the name of one of its ports", port)
	}
}
