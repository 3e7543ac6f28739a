package statefulapp

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

func (b *blueprint) buildPod() {
	b.pod = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: b.selector()},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{b.mainContainer()}},
	}
	for _, secret := range b.ImagePullSecrets {
		b.pod.Spec.ImagePullSecrets = append(b.pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: b.inputs.Ref(secret)})
	}
	b.mountStorage()
	b.mountFiles()
	b.spreadPod()
	b.securePod()
	if b.EditPod != nil {
		b.EditPod(&b.pod)
	}
	unpatched := b.pod.DeepCopy()
	if !b.applyPatch() {
		return
	}
	b.secureAddedContainers(unpatched)
	for container := range containers(&b.pod.Spec) {
		b.orderEnv(container)
	}
	b.checkPod(unpatched)
}

func (b *blueprint) mainContainer() corev1.Container {
	main := corev1.Container{
		Name:           b.Name,
		Image:          b.inputs.Ref(b.Image),
		Command:        slices.Clone(b.Command),
		Args:           slices.Clone(b.Args.Args),
		Env:            b.env(),
		ReadinessProbe: b.probe("readiness", b.Probes.Readiness),
		LivenessProbe:  b.probe("liveness", b.Probes.Liveness),
		StartupProbe:   b.probe("startup", b.Probes.Startup),
		// This puts the last lines of a crash where `pulumi up` shows them.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if b.Resources != nil {
		main.Resources = *b.Resources.DeepCopy()
	}
	for _, port := range b.Ports {
		main.Ports = append(main.Ports, corev1.ContainerPort{
			Name: port.Name, ContainerPort: int32(port.Port), Protocol: corev1.Protocol(port.Protocol),
		})
	}
	return main
}

func (b *blueprint) probe(kind string, given *corev1.Probe) *corev1.Probe {
	first := slices.IndexFunc(b.Ports, func(port Port) bool { return port.Protocol == string(corev1.ProtocolTCP) })
	if given == nil && (kind != "readiness" || first < 0) {
		return nil
	}
	probe := cmp.Or(given.DeepCopy(), &corev1.Probe{PeriodSeconds: 2})
	if handlers(probe) > 0 {
		return probe
	}
	if first < 0 {
		b.problems.Add("probes."+kind, "has no handler, and there is no TCP port to connect to; add exec, httpGet, tcpSocket or grpc")
		return nil
	}
	if b.problems.Covers(problem.Index("ports", first) + ".port") {
		return nil
	}
	probe.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt(b.Ports[first].Port)}
	return probe
}

func handlers(probe *corev1.Probe) int {
	count := 0
	for _, set := range []bool{probe.Exec != nil, probe.HTTPGet != nil, probe.TCPSocket != nil, probe.GRPC != nil} {
		if set {
			count++
		}
	}
	return count
}

func (b *blueprint) env() []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, name := range sortedKeys(b.SecretEnv) {
		value := b.SecretEnv[name]
		env = append(env, kube.SecretEnv(name, cmp.Or(value.FromSecret, b.Name+secretEnvSuffix), cmp.Or(value.Key, name)))
	}
	for _, name := range sortedKeys(b.Env) {
		env = append(env, corev1.EnvVar{Name: name, Value: b.inputs.Ref(b.Env[name])})
	}
	return env
}

func (b *blueprint) mountStorage() {
	main := &b.pod.Spec.Containers[0]
	for _, volume := range b.Storage {
		if volume.MountPath != "" {
			main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{
				Name: volume.Name, MountPath: volume.MountPath, SubPath: volume.SubPath,
			})
		}
		if volume.ExistingClaim != nil {
			b.pod.Spec.Volumes = append(b.pod.Spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: b.inputs.Ref(volume.ExistingClaim)},
			}})
		}
	}
}

// spreadPod keeps nodes apart by affinity: a spread constraint would be dropped on nodes without a
// zone, and when required would still let two pods share a node.
func (b *blueprint) spreadPod() {
	peers := func() *metav1.LabelSelector { return &metav1.LabelSelector{MatchLabels: b.selector()} }
	if b.Spread.Zone != NoSpread {
		otherwise := corev1.ScheduleAnyway
		if b.Spread.Zone == Required {
			otherwise = corev1.DoNotSchedule
		}
		b.pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: otherwise, LabelSelector: peers(),
		}}
	}
	sameNode := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: peers()}
	switch b.Spread.Node {
	case Required:
		b.pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{sameNode},
		}}
	case Preferred:
		b.pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: sameNode}},
		}}
	}
}

// containers yields the init containers and then the others.
func containers(pod *corev1.PodSpec) func(func(*corev1.Container) bool) {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}
