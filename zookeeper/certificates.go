package zookeeper

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

// The keys of a Secret as cert-manager writes it.
const (
	caCert  = "ca.crt"
	tlsCert = "tls.crt"
	tlsKey  = "tls.key"
)

// Nothing renews a generated certificate, so it must outlast the ensemble.
const certificateYears = 20

// issue makes a key and a certificate. Without a signer, the certificate is a CA's.
func issue(commonName string, hosts []string, signer *tls.Certificate) (map[string]string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, DNSNames: hosts, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if signer == nil {
		template.IsCA, template.KeyUsage, template.ExtKeyUsage = true, x509.KeyUsageCertSign, nil
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	} else if len(hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string]string{
		tlsCert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		tlsKey:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})),
	}, err
}

// issueFrom signs with the CA as it is stored. A server's certificate lists hosts.
func issueFrom(ca *kube.Resource, commonName string, hosts pulumi.StringArray) pulumi.StringMap {
	pair := pulumi.All(ca.Value(tlsCert), ca.Value(tlsKey), hosts).ApplyT(func(all []any) (map[string]string, error) {
		signer, err := tls.X509KeyPair([]byte(all[0].(string)), []byte(all[1].(string)))
		if err != nil {
			return nil, fmt.Errorf("the generated CA has been changed: %w", err)
		}
		return issue(commonName, all[2].([]string), &signer)
	}).(pulumi.StringMapOutput)
	return pulumi.StringMap{
		caCert: ca.Value(tlsCert), tlsCert: pair.MapIndex(pulumi.String(tlsCert)), tlsKey: pair.MapIndex(pulumi.String(tlsKey)),
	}
}

// certifiedHosts covers every size, so that a resize needs no new certificate.
func (b *blueprint) certifiedHosts() (hosts pulumi.StringArray) {
	var names []string
	for set, most := range map[string]int{b.Name: MaxReplicas, b.Name + observerSuffix: MaxObservers} {
		names = append(names, set, "*."+set, set+"-client")
		for ordinal := range most {
			names = append(names, fmt.Sprintf("%s-%d", set, ordinal))
		}
	}
	for _, name := range names {
		hosts = append(hosts, b.host(name))
	}
	service := b.Name + "-client"
	return append(hosts, pulumi.String(service), pulumi.Sprintf("%s.%s", service, b.Namespace), pulumi.Sprintf("%s.%s.svc", service, b.Namespace))
}

func (b *blueprint) host(service string) pulumi.StringOutput {
	return pulumi.Sprintf("%s.%s.svc.%s", service, b.Namespace, b.ClusterDomain)
}
