package zookeeper

import (
	"embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/decode"
	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

const (
	observerSuffix = "-observer"

	scriptsPath      = "/stateful/scripts"
	scriptAnnotation = "script.pulumi-stateful/"
)

//go:embed scripts
var scripts embed.FS

// votersArgs are the Args of the voters' app. The revision is a checksum of the pod without it.
func (b *blueprint) votersArgs(revision pulumi.StringInput) *statefulapp.Args {
	probe := func(kind string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: append(script("probe.sh"), kind)}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 6,
		}
	}
	args := &statefulapp.Args{
		Name: b.Name, Namespace: b.Namespace, CreateNamespace: b.CreateNamespace, DeletionProtection: b.DeletionProtection,
		Replicas: b.Replicas, Image: b.Image, ImagePullSecrets: b.ImagePullSecrets, Resources: b.Resources,
		Security: b.Security, Spread: b.Spread, Service: b.Service, Timeout: b.Timeout, PodPatch: b.PodPatch,
		ClusterDomain: b.ClusterDomain,

		Command: script("member.sh"),
		Ports:   b.ports(),
		Storage: []statefulapp.Volume{{Name: "data", MountPath: "/data", Size: b.Storage.Size, Class: b.Storage.Class}},
		Env:     map[string]pulumi.StringInput{"REVISION": revision, "LOG_ROOT": pulumi.String("/data")},
		// Three misses outlast an election, so that one does not empty the client Service.
		Probes:  statefulapp.Probes{Readiness: probe("ready", 2, 3), Liveness: probe("live", 10, 6)},
		EditPod: b.editMember,

		PodManagementPolicy:      "Parallel",
		PublishNotReadyAddresses: true,
		// The proof is the better check, and it fails at once where this wait would run to its end.
		NoWait: true,
	}
	args.Service.Ports = b.servicePorts()
	if b.Storage.LogSize != "" {
		// The Bitnami chart's log claims have this name too, so they can be adopted.
		args.Storage = append(args.Storage, statefulapp.Volume{Name: "data-log", MountPath: "/datalog", Size: b.Storage.LogSize, Class: b.Storage.Class})
		args.Env["LOG_ROOT"] = pulumi.String("/datalog")
	}
	return args
}

// observersArgs has the voters' pod: a member knows from its name which it is.
func (b *blueprint) observersArgs(revision pulumi.StringInput) *statefulapp.Args {
	args := b.votersArgs(revision)
	args.Name += observerSuffix
	args.Replicas = &b.Observers
	args.Service.NodePort, args.Service.Annotations, args.Service.Type = 0, nil, ""
	// Their data is a copy, and scaling them to none must not be refused.
	args.DeletionProtection = new(false)
	return args
}

func (b *blueprint) editMember(pod *corev1.PodTemplateSpec) {
	main := &pod.Spec.Containers[0]
	main.Name = "zookeeper"
	main.Env = slices.Concat(main.Env, b.jvmEnv(), []corev1.EnvVar{
		fieldEnv("POD_IP", "status.podIP"),
		{Name: "SNAPSHOTS_KEPT", Value: strconv.Itoa(b.snapshotsKept())},
	})
	if main.SecurityContext != nil {
		main.SecurityContext.ReadOnlyRootFilesystem = new(true)
	}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(10))
	files := load("ensemble.sh", "member.sh", "agent.sh", "disk.sh", "files.sh", "server.sh", "probe.sh",
		"rebuild.sh", "session.sh", "membership.sh", "logback.xml", "java.security")
	files["zoo.cfg"], files["jvm.flags"] = b.zooCfg(), b.jvmFlags()
	b.equip(pod, files)
	// In memory, so that a member whose disk is full can still say so, and keys reach no disk.
	mount(pod, "stateful-run", "/stateful/run", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
}

func (b *blueprint) jvmEnv() []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "ZK_SERVER_HEAP", Value: strconv.FormatInt(b.heapMB, 10)},
		{Name: "JMXDISABLE", Value: "true"},
		{Name: "ZOO_LOG_DIR", Value: "/tmp"},
	}
}

// equip gives a member's or a Job's pod what every script needs. The files are annotations, so
// that they roll and revert with the pod, and Kubernetes expands no $(X) in them.
func (b *blueprint) equip(pod *corev1.PodTemplateSpec, files map[string]string) {
	pod.Labels[Label] = b.Name
	pod.Spec.AutomountServiceAccountToken = new(false)
	pod.Spec.EnableServiceLinks = new(false)
	if pod.Spec.DNSConfig == nil {
		// Full names are then tried first, not after every search domain.
		pod.Spec.DNSConfig = &corev1.PodDNSConfig{Options: []corev1.PodDNSConfigOption{{Name: "ndots", Value: new("2")}}}
	}
	main := &pod.Spec.Containers[0]
	main.Env = append(main.Env,
		fieldEnv("POD_NAME", "metadata.name"), fieldEnv("POD_NAMESPACE", "metadata.namespace"),
		corev1.EnvVar{Name: "ENSEMBLE", Value: b.Name},
		corev1.EnvVar{Name: "CLUSTER_DOMAIN", Value: b.ClusterDomain},
		corev1.EnvVar{Name: "PEER_TLS", Value: b.peerTLS()})

	var items []corev1.DownwardAPIVolumeFile
	for _, name := range sortedKeys(files) {
		kube.Annotate(pod, scriptAnnotation+name, files[name])
		items = append(items, corev1.DownwardAPIVolumeFile{Path: name, FieldRef: field(fmt.Sprintf("metadata.annotations['%s%s']", scriptAnnotation, name))})
	}
	mount(pod, "stateful-scripts", scriptsPath, corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: items}})
	mount(pod, "stateful-secrets", secretsPath, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.Name + configSuffix}})
	mount(pod, "stateful-tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	if b.TLS != nil {
		mount(pod, "stateful-tls", "/stateful/tls", b.tlsVolume())
	}
}

func load(names ...string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		text, err := scripts.ReadFile("scripts/" + name)
		if err != nil {
			panic(err)
		}
		files[name] = string(text)
	}
	return files
}

func script(name string) []string { return []string{"bash", scriptsPath + "/" + name} }

func mount(pod *corev1.PodTemplateSpec, name, path string, source corev1.VolumeSource) {
	main := &pod.Spec.Containers[0]
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// The API server fills in the version, which would otherwise differ after a refresh.
func field(path string) *corev1.ObjectFieldSelector {
	return &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}
}

func fieldEnv(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: field(path)}}
}

// standIn swaps an Output for this blueprint's own placeholder, so that the pod which statefulapp
// describes can be used for the Jobs and the revision.
func (b *blueprint) standIn(input pulumi.StringInput) pulumi.StringInput {
	return pulumi.String(b.inputs.Ref(input))
}

func (b *blueprint) standInPatch() map[string]any {
	tree, err := decode.Tree(b.PodPatch, b.inputs.Ref)
	if err != nil {
		return b.PodPatch // statefulapp reports it.
	}
	return tree.(map[string]any)
}
