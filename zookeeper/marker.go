package zookeeper

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// registerMarker records that the ensemble has held data. The marker is kept like the claims, so
// that it lasts as long as they do. It is written twice: anew after each proof, which puts it back
// if a person deleted it, and by a resource that is never replaced, which the outputs can depend on.
func (b *blueprint) registerMarker(r *kube.Registrar, name string, proof *kube.Resource) *kube.Resource {
	marker := func() *corev1.ConfigMap {
		return kube.ConfigMap(b.meta(markerSuffix), map[string]string{"founded": "true"})
	}
	latest, lasting := marker(), marker()
	latest.Data["proof"] = b.inputs.Ref(proof.Meta("uid"))
	written := r.Keep(name+"-proof", latest, "pulumi-stateful-proof", pulumi.ReplaceOnChanges([]string{"data"}))
	kube.Annotate(lasting, peerTLSRecord, b.peerTLS())
	kube.Annotate(lasting, domainRecord, b.ClusterDomain)
	return r.Keep(name+markerSuffix, lasting, "pulumi-stateful", kube.Needs(written, proof), r.Guard(b.refuseUnsafeChange))
}

const (
	peerTLSRecord = "pulumi-stateful/peer-tls"
	domainRecord  = "pulumi-stateful/cluster-domain"
)

// refuseUnsafeChange compares what was last proved with what is wanted.
func (b *blueprint) refuseUnsafeChange(_ string, before, after map[string]string) error {
	if was, is := before[domainRecord], after[domainRecord]; was != "" && was != is {
		return fmt.Errorf("%s: clusterDomain would go from %s to %s, but the members' stored addresses end in it. Put it back", b.Name, was, is)
	}
	if was, is := before[peerTLSRecord], after[peerTLSRecord]; was != "" && !isOneTLSStep(was, is) {
		return fmt.Errorf("%s: tls: peers would go from %s to %s. %s", b.Name, was, is, tlsSteps)
	}
	return nil
}
