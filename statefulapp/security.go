package statefulapp

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

const userID int64 = 1000

func (b *blueprint) securePod() {
	if b.Security == NoSecurity {
		return
	}
	context := &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		// Otherwise every start walks the whole volume.
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
	}
	if b.Security == Restricted {
		context.RunAsUser, context.RunAsGroup, context.FSGroup = new(userID), new(userID), new(userID)
	}
	b.pod.Spec.SecurityContext = context
	secure(&b.pod.Spec.Containers[0])
}

// secureAddedContainers extends the preset to sidecars and init containers, wherever they have
// not chosen for themselves. The main container had it before the patch, which may remove it.
func (b *blueprint) secureAddedContainers(unpatched *corev1.PodTemplateSpec) {
	for container := range containers(&b.pod.Spec) {
		if container.Name == unpatched.Spec.Containers[0].Name {
			continue
		}
		container.TerminationMessagePolicy = cmp.Or(container.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
		if b.Security != NoSecurity {
			secure(container)
		}
	}
}

func secure(container *corev1.Container) {
	context := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	container.SecurityContext = context
	if context.Privileged != nil && *context.Privileged {
		return
	}
	context.AllowPrivilegeEscalation = cmp.Or(context.AllowPrivilegeEscalation, new(false))
	context.Capabilities = cmp.Or(context.Capabilities, &corev1.Capabilities{})
	if context.Capabilities.Drop == nil {
		context.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
}
