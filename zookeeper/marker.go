package zookeeper

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// registerMarker records that the ensemble has held data. The marker is kept like the claims, so
// that it lasts as long as they do. Two resources write it. The first is made anew after each
// proof, which puts it back if a person deleted it. The second is never replaced, so the outputs
// can depend on it.
func (b *blueprint) registerMarker(r *kube.Registrar, name string, proof *kube.Resource) *kube.Resource {
	marker := kube.ConfigMap(b.meta(markerSuffix), map[string]string{"founded": "true", "proof": b.inputs.Ref(proof.Meta("uid"))})
	kube.Annotate(marker, peerTLSRecord, b.peerTLS())
	kube.Annotate(marker, domainRecord, b.ClusterDomain)
	written := r.Keep(name+"-proof", marker, pulumi.ReplaceOnChanges([]string{"data"}))
	return r.Keep(name+markerSuffix, marker, kube.Needs(written), r.Guard(b.refuseUnsafeChange))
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
