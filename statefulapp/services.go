package statefulapp

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

const clientSuffix = "-client"

// headlessName is empty when Pulumi chooses it.
func (b *blueprint) headlessName() string {
	if b.AutoName {
		return ""
	}
	return cmp.Or(b.ServiceName, b.Name)
}

func (b *blueprint) headlessService() *corev1.Service {
	service := b.service(b.headlessName(), b.Ports, nil)
	service.Spec.ClusterIP = corev1.ClusterIPNone
	service.Spec.PublishNotReadyAddresses = b.PublishNotReadyAddresses
	return service
}

func (b *blueprint) clientService() *corev1.Service {
	service := b.service(b.Name+clientSuffix, b.clientPorts(), b.Service.Annotations)
	service.Spec.Type = corev1.ServiceType(b.Service.Type)
	service.Spec.Ports[0].NodePort = int32(b.Service.NodePort)
	return service
}

func (b *blueprint) clientPorts() []Port {
	if len(b.Service.Ports) == 0 {
		return b.Ports
	}
	var ports []Port
	for _, name := range b.Service.Ports {
		ports = append(ports, b.Ports[slices.IndexFunc(b.Ports, func(port Port) bool { return port.Name == name })])
	}
	return ports
}

// service never waits: its pods come from a StatefulSet that waits for it.
func (b *blueprint) service(name string, ports []Port, annotations map[string]string) *corev1.Service {
	service := &corev1.Service{TypeMeta: kube.Kind("v1", "Service"), ObjectMeta: b.meta(name), Spec: corev1.ServiceSpec{Selector: b.selector()}}
	service.Annotations = maps.Clone(annotations)
	kube.Annotate(service, kube.SkipAwait, "true")
	for _, port := range ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: corev1.Protocol(port.Protocol), Port: int32(port.Port), TargetPort: intstr.FromInt(port.Port),
		})
	}
	return service
}
