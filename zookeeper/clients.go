package zookeeper

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
)

// A dot keeps these Secrets' names apart from those of clients.
const loginSuffix = ".login"

// ZooKeeper's own chroot and super user, and the ensemble's own Secrets.
var reservedClients = []string{"zookeeper", "super", adminSuffix[1:], configSuffix[1:], caSuffix[1:], tlsSuffix[1:]}

func (c Client) hasPassword() bool { return c.Auth == SASL || c.Auth == Digest }

func (b *blueprint) rootIsLocked() bool {
	return slices.ContainsFunc(sortedKeys(b.Clients), func(name string) bool { return b.Clients[name].Auth != NoAuth })
}

func (b *blueprint) checkClients() {
	p := &b.problems
	if len(b.Clients) > MaxClients {
		p.Add("clients", "has %d items; keep to %d", len(b.Clients), MaxClients)
		return
	}
	for _, name := range sortedKeys(b.Clients) {
		at, client := problem.Join("clients", name), b.Clients[name]
		p.Label(at, name)
		if slices.Contains(reservedClients, name) {
			p.Add(at, "%q is reserved, as are %s; choose another name", name, strings.Join(reservedClients, ", "))
		}
		p.OneOf(at+".auth", string(client.Auth), string(SASL), string(Digest), string(X509), string(NoAuth))
		if client.Auth == X509 && b.TLS == nil {
			p.Add(at+".auth", "x509 needs TLS; add tls: {}")
		}
		if namespace, known := kube.Known(client.Namespace); known && namespace != "" {
			p.Label(at+".namespace", namespace)
		}
		if client.Password == nil {
			continue
		}
		if !client.hasPassword() {
			p.Add(at+".password", "has no use with auth %s; remove it", client.Auth)
		}
		p.Include(at+".password", client.Password.Validate())
		if password, known := kube.Known(client.Password.Value); known && client.Password.Value != nil {
			p.Include(at+".password", checkPassword(password))
		}
	}
}

// checkPassword refuses what a JAAS file cannot hold as text. Clients expand ${, even if escaped.
func checkPassword(password string) error {
	if password == "" || len(password) > longestText || strings.Contains(password, "${") || strings.ContainsFunc(password, unicode.IsControl) {
		return errors.New("is empty or very long, or holds a line break or ${; choose another")
	}
	return nil
}

// A login is how one client proves who it is.
type login struct {
	Client
	name     string
	password pulumi.StringOutput
	// files are the certificates that the client needs, where they are generated here.
	files pulumi.StringMap
}

// registerLogin leaves the Secrets unprotected: a client must be removable, and new credentials
// work on its old data.
func (b *blueprint) registerLogin(r *kube.Registrar, name, client string, ca *kube.Resource) login {
	l := login{Client: b.Clients[client], name: client, files: pulumi.StringMap{}}
	generate := func(values pulumi.StringMap, kind string) *kube.Resource {
		suffix := "-" + client + kind
		return r.SecretOnce(name+suffix, b.meta(suffix), values, kube.Transient())
	}
	if ca != nil {
		l.files[caCert] = ca.Value(tlsCert)
	}
	switch {
	case l.Auth == X509 && ca != nil:
		stored := generate(issueFrom(ca, client, nil), certificateSuffix)
		l.files[tlsCert], l.files[tlsKey] = stored.Value(tlsCert), stored.Value(tlsKey)
		return l
	case !l.hasPassword():
		return l
	case l.Password == nil:
		l.password = generate(pulumi.StringMap{"password": kube.Password()}, loginSuffix).Value("password")
	case l.Password.Value == nil:
		l.password = r.ReadSecret(name+"-"+client+".source", b.Namespace, l.Password.FromSecret).Value(l.Password.Key)
	default:
		l.password = pulumi.ToSecret(l.Password.Value).(pulumi.StringOutput)
	}
	l.password = l.password.ApplyT(func(password string) (string, error) {
		if err := checkPassword(password); err != nil {
			return "", fmt.Errorf("ensemble %s: clients.%s.password: %w", name, client, err)
		}
		return password, nil
	}).(pulumi.StringOutput)
	return l
}

const certificateSuffix = ".certificate"

// identity is the client as an ACL names it.
func (l login) identity() pulumi.StringInput {
	switch l.Auth {
	case SASL:
		return pulumi.String("sasl " + l.name)
	case Digest:
		return kube.Map(l.password, func(password string) string { return "digest " + digestID(l.name, password) })
	case X509:
		return pulumi.String("x509 CN=" + l.name)
	default:
		return pulumi.String("world anyone")
	}
}

// credentials are the keys of the client's Secret, but for connect.
func (l login) credentials() pulumi.StringMap {
	values := pulumi.StringMap{}
	for key, file := range l.files {
		values[key] = file
	}
	if l.Auth != NoAuth {
		values["username"] = pulumi.String(l.name)
	}
	if l.hasPassword() {
		values["password"] = l.password
	}
	if l.Auth == SASL {
		values["jaas.conf"] = jaasSection("Client", pulumi.StringMap{"username": pulumi.String(l.name), "password": l.password})
	}
	return values
}

func (b *blueprint) connect(client string) pulumi.StringOutput {
	port := b.servicePort()
	if b.Clients[client].Auth == X509 {
		port = tlsPort
	}
	return pulumi.Sprintf("%s:%d/%s", b.host(b.Name+"-client"), port, client)
}

// registerClientSecret runs after the proof, so that it never holds what the servers do not accept.
func (b *blueprint) registerClientSecret(r *kube.Registrar, name string, l login, marker *kube.Resource) *kube.Resource {
	meta := b.meta("-" + l.name)
	if namespace := b.inputs.Link(l.Namespace); namespace != "" {
		meta.Namespace = namespace
	}
	values := l.credentials()
	values["connect"] = b.connect(l.name)
	return r.Secret(name+"-"+l.name, meta, values, kube.Needs(marker))
}
