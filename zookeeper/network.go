package zookeeper

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

const (
	clientPort  = 2181
	tlsPort     = 2281
	metricsPort = 7000
)

var (
	plainPort  = statefulapp.Port{Name: "client", Port: clientPort}
	securePort = statefulapp.Port{Name: "tls", Port: tlsPort}
)

// The scripts know these numbers too.
var peerPorts = []statefulapp.Port{
	{Name: "quorum", Port: 2888}, {Name: "election", Port: 3888}, {Name: "status", Port: 3889}, {Name: "orders", Port: 3890},
}

// clientPorts starts with the one that the outputs name.
func (b *blueprint) clientPorts() (ports []statefulapp.Port) {
	if b.TLS == nil || b.TLS.Plaintext {
		ports = append(ports, plainPort)
	}
	if b.TLS != nil {
		ports = append(ports, securePort)
	}
	return ports
}

// ports are those open to any pod.
func (b *blueprint) ports() []statefulapp.Port {
	if b.Metrics != nil {
		return append(b.clientPorts(), statefulapp.Port{Name: "metrics", Port: metricsPort})
	}
	return b.clientPorts()
}

func (b *blueprint) servicePorts() []string {
	names := slices.Clone(b.Service.Ports)
	if len(names) == 0 {
		for _, port := range b.clientPorts() {
			names = append(names, port.Name)
		}
	}
	return names
}

// servicePort is the port of the client Service that a client without a certificate is given.
func (b *blueprint) servicePort() int {
	if b.clientPorts()[0].Port == clientPort && slices.Contains(b.servicePorts(), "client") {
		return clientPort
	}
	return tlsPort
}

// discoveryPorts are those that the scripts use, at this step of TLS or the one beside it.
func (b *blueprint) discoveryPorts() []string {
	switch b.peerTLS() {
	case peersNone:
		return []string{"client"}
	case peersRequire:
		return []string{"tls"}
	}
	if !b.TLS.Plaintext {
		return nil // checkTLS has refused this.
	}
	return []string{"client", "tls"}
}

// memberServices give each member an address that outlives its pod. With pods' own names, peers
// would wait out the DNS cache at every restart.
func (b *blueprint) memberServices() (services []kube.Object) {
	add := func(suffix string) {
		service := &corev1.Service{TypeMeta: kube.Kind("v1", "Service"), ObjectMeta: b.meta(suffix), Spec: corev1.ServiceSpec{
			Selector: map[string]string{appsv1.StatefulSetPodNameLabel: b.Name + suffix}, PublishNotReadyAddresses: true,
		}}
		// Both client ports are always there, since these Services change before an edit is judged.
		for _, port := range append([]statefulapp.Port{plainPort, securePort}, peerPorts...) {
			service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
				Name: port.Name, Protocol: corev1.ProtocolTCP, Port: int32(port.Port), TargetPort: intstr.FromInt(port.Port),
			})
		}
		kube.Annotate(service, kube.SkipAwait, "true")
		services = append(services, service)
	}
	for ordinal := range *b.Replicas {
		add(fmt.Sprintf("-%d", ordinal))
	}
	for ordinal := range b.Observers {
		add(fmt.Sprintf("%s-%d", observerSuffix, ordinal))
	}
	return services
}

// networkPolicy opens the ports that containers declare to all, and every other to the ensemble.
func (b *blueprint) networkPolicy() *networkingv1.NetworkPolicy {
	ensemble := metav1.LabelSelector{MatchLabels: map[string]string{Label: b.Name}}
	var open []networkingv1.NetworkPolicyPort
	for _, container := range slices.Concat(b.voters.Pod.Spec.Containers, b.voters.Pod.Spec.InitContainers) {
		for _, port := range container.Ports {
			if slices.ContainsFunc(peerPorts, func(peer statefulapp.Port) bool { return peer.Port == int(port.ContainerPort) }) {
				continue
			}
			if port.Protocol == "" {
				port.Protocol = corev1.ProtocolTCP
			}
			open = append(open, networkingv1.NetworkPolicyPort{Protocol: &port.Protocol, Port: new(intstr.FromInt32(port.ContainerPort))})
		}
	}
	rules := []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &ensemble}}}}
	if len(open) > 0 { // A rule with no ports would open them all.
		rules = append(rules, networkingv1.NetworkPolicyIngressRule{Ports: open})
	}
	return &networkingv1.NetworkPolicy{
		TypeMeta:   kube.Kind("networking.k8s.io/v1", "NetworkPolicy"),
		ObjectMeta: b.meta(""),
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: ensemble, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, Ingress: rules},
	}
}
