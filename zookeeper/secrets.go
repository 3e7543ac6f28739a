package zookeeper

import (
	"crypto/sha1"
	"encoding/base64"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

const (
	adminSuffix  = "-admin"
	configSuffix = "-config"
	caSuffix     = "-ca"
	tlsSuffix    = "-tls"

	secretsPath = "/stateful/secrets"
)

// secrets is what the rest of the ensemble needs from its Secrets.
type secrets struct {
	registered []*kube.Resource
	admin      *kube.Resource
	// offered is the admin password that this run made. Only the run that creates the Secret stores it.
	offered pulumi.String
	logins  []login
	// server is what a member reads at its start, and clients what the proof turns into ACLs. Both
	// hold a long random password, so a checksum of either reveals nothing.
	server, clients pulumi.StringInput
}

func (b *blueprint) registerSecrets(r *kube.Registrar, name string) (s secrets) {
	generate := func(suffix string, values pulumi.StringMap, protect bool) *kube.Resource {
		secret := r.SecretOnce(name+suffix, b.meta(suffix), values, kube.Protected(protect))
		s.registered = append(s.registered, secret)
		return secret
	}
	s.offered = kube.Password()
	s.admin = generate(adminSuffix, pulumi.StringMap{"password": s.offered, "peer-password": kube.Password()}, b.voters.Protected)
	password, peer := s.admin.Value("password"), s.admin.Value("peer-password")
	var ca *kube.Resource
	if b.generatesTLS() {
		pair, err := issue(b.Name+" CA", nil, nil)
		r.Fail(err)
		ca = generate(caSuffix, pulumi.ToStringMap(pair), b.voters.Protected)
		generate(tlsSuffix, issueFrom(ca, b.Name+".servers", b.certifiedHosts()), false)
	}

	users, acls := pulumi.StringMap{}, pulumi.StringArray{}
	for _, client := range sortedKeys(b.Clients) {
		l := b.registerLogin(r, name, client, ca)
		s.logins = append(s.logins, l)
		acls = append(acls, pulumi.Sprintf("%s %s\n", client, l.identity()))
		if l.Auth == SASL {
			users["user_"+client] = l.password
		}
	}
	jaas := concat(
		jaasSection("QuorumServer", pulumi.StringMap{"user_peer": peer}),
		jaasSection("QuorumLearner", pulumi.StringMap{"username": pulumi.String("peer"), "password": peer}),
		jaasSection("Server", users))
	flags := kube.Map(password, func(password string) string {
		return "-Djava.security.auth.login.config=" + secretsPath + "/jaas.conf\n" +
			"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digestID("super", password) + "\n"
	})
	clients := concat(acls...)
	config := pulumi.StringMap{"password": password, "jaas.conf": jaas, "jvm.flags": flags, "clients": clients}
	s.registered = append(s.registered, r.Secret(name+configSuffix, b.meta(configSuffix), config))
	s.server, s.clients = concat(jaas, flags), concat(clients, password)
	return s
}

func (b *blueprint) secretNames() (names []string) {
	add := func(wanted bool, suffix string) {
		if wanted {
			names = append(names, "Secret/"+b.Name+suffix)
		}
	}
	add(true, adminSuffix)
	add(true, configSuffix)
	add(b.generatesTLS(), caSuffix)
	add(b.generatesTLS(), tlsSuffix)
	for _, name := range sortedKeys(b.Clients) {
		client := b.Clients[name]
		add(client.hasPassword() && client.Password == nil, "-"+name+loginSuffix)
		add(client.Auth == X509 && b.generatesTLS(), "-"+name+certificateSuffix)
		add(true, "-"+name)
		if namespace, _ := kube.Known(client.Namespace); namespace != "" {
			names[len(names)-1] = namespace + "/" + names[len(names)-1]
		}
	}
	return names
}

// digestID is how ZooKeeper's digest scheme names a user, which fixes the hash.
func digestID(user, password string) string {
	sum := sha1.Sum([]byte(user + ":" + password))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

func jaasSection(name string, options pulumi.StringMap) pulumi.StringOutput {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return options.ToStringMapOutput().ApplyT(func(options map[string]string) string {
		text := name + " {\n  org.apache.zookeeper.server.auth.DigestLoginModule required"
		for _, key := range sortedKeys(options) {
			text += "\n  " + key + `="` + quote.Replace(options[key]) + `"`
		}
		return text + ";\n};\n"
	}).(pulumi.StringOutput)
}

func concat(parts ...pulumi.StringInput) pulumi.StringOutput { return join("", parts) }

func join(separator string, parts pulumi.StringArray) pulumi.StringOutput {
	return parts.ToStringArrayOutput().ApplyT(func(parts []string) string { return strings.Join(parts, separator) }).(pulumi.StringOutput)
}
