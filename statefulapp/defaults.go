package statefulapp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// withDefaults returns a copy with every default filled in.
func (a *Args) withDefaults(name string) Args {
	args := ptr.Deref(a, Args{})
	args.Name = cmp.Or(args.Name, name)
	namespace, known := kube.Known(args.Namespace)
	if known && namespace == "" {
		args.Namespace = pulumi.String(args.Name)
	}
	args.CreateNamespace = cmp.Or(args.CreateNamespace, &known)
	args.DeletionProtection = cmp.Or(args.DeletionProtection, new(len(args.Storage) > 0))
	args.Replicas = cmp.Or(args.Replicas, new(1))
	args.Security = cmp.Or(args.Security, NoSecurity)
	args.Spread = Spread{Zone: cmp.Or(args.Spread.Zone, Preferred), Node: cmp.Or(args.Spread.Node, Preferred)}
	args.Service.Type = cmp.Or(args.Service.Type, string(corev1.ServiceTypeClusterIP))
	args.PodManagementPolicy = cmp.Or(args.PodManagementPolicy, string(appsv1.OrderedReadyPodManagement))
	args.ClusterDomain = cmp.Or(strings.Trim(args.ClusterDomain, "."), "cluster.local")

	args.Ports = slices.Clone(args.Ports)
	for i := range args.Ports {
		port := &args.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, string(corev1.ProtocolTCP))
		port.Name = cmp.Or(port.Name, fmt.Sprintf("%s-%d", strings.ToLower(port.Protocol), port.Port))
	}
	args.Storage = slices.Clone(args.Storage)
	for i := range args.Storage {
		volume := &args.Storage[i]
		volume.Name = cmp.Or(volume.Name, "data")
		if volume.ExistingClaim == nil {
			volume.Size = cmp.Or(volume.Size, "1Gi")
		}
	}
	return args
}

// defaultTimeout covers a roll in which every pod uses its whole grace period.
func defaultTimeout(replicas int, pod *corev1.PodSpec) time.Duration {
	const longestGrace = 24 * 60 * 60
	grace := min(ptr.Deref(pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), longestGrace)
	return 5*time.Minute + time.Duration(replicas)*(time.Minute+time.Duration(grace)*time.Second)
}
