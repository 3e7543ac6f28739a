package stack

import (
	"slices"
	"strings"

	"github.com/pulumistateful/pulumi-stateful/internal/problem"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

// checkTies checks what entries say of each other, and puts them in order.
func (s *Stack) checkTies(problems *problem.List) {
	for _, key := range sortedKeys(s.Apps) {
		if s.Apps[key].Zookeeper != "" {
			s.checkZookeeper("apps."+key+".zookeeper", s.Apps[key].Zookeeper, problems)
		}
	}
	placed := map[string]bool{}
	var place func(key string, chain []string)
	place = func(key string, chain []string) {
		e := s.entries[key]
		if at := slices.Index(chain, key); at >= 0 {
			problems.Add(e.path+".dependsOn", "%s -> %s wait for each other; remove one of these ties", strings.Join(chain[at:], " -> "), key)
			return
		}
		if placed[key] {
			return
		}
		for i, need := range e.needs {
			if _, ok := s.entries[need]; ok {
				place(need, append(chain, key))
			} else {
				problems.Add(problem.Index(e.path+".dependsOn", i), "there is no entry %q; %s", need, problem.Suggest(need, sortedKeys(s.entries)))
			}
		}
		placed[key] = true
		s.order = append(s.order, key)
	}
	for _, key := range slices.Concat(sortedKeys(s.Ensembles), sortedKeys(s.Apps)) {
		place(key, nil)
	}
}

func (s *Stack) checkZookeeper(at, tie string, problems *problem.List) {
	key, client, _ := strings.Cut(tie, "/")
	ensemble, ok := s.Ensembles[key]
	clients := sortedKeys(ensemble.Clients)
	switch {
	case !ok:
		problems.Add(at, "there is no ensemble %q; %s", key, problem.Suggest(key, sortedKeys(s.Ensembles)))
	case client != "" && !slices.Contains(clients, client):
		problems.Add(at, "ensembles.%s.clients has no %q; add it, or %s", key, client, problem.Suggest(client, clients))
	case client == "" && slices.ContainsFunc(clients, func(name string) bool { return ensemble.Clients[name].Auth != zookeeper.NoAuth }):
		warning := at + ": the ensemble's root is locked, so this app can create nothing; add a client for it and write " + key + "/CLIENT"
		s.Warnings, s.stackWarnings = append(s.Warnings, warning), append(s.stackWarnings, warning)
	}
}

func (s *Stack) checkCollisions(problems *problem.List) {
	names, objects := map[string]string{}, map[string]string{}
	for _, key := range s.order {
		e := s.entries[key]
		if other, taken := names[e.name]; taken {
			problems.Add(e.path+".name", "%q is also the name of %s; choose another", e.name, other)
			continue
		}
		if names[e.name] = e.path; e.Description == nil {
			continue
		}
		for _, object := range e.Objects {
			if strings.Count(object, "/") == 1 {
				object = e.Namespace + "/" + object
			}
			if other, taken := objects[object]; taken {
				problems.Add(e.path, "would make %s, as does %s; rename one, or give it a namespace of its own", object, other)
				break
			}
			objects[object] = e.path
		}
		s.checkChildNames(key, problems)
	}
}

// Pulumi names a child after its entry, so entries in different namespaces can collide there too.
func (s *Stack) checkChildNames(key string, problems *problem.List) {
	e := s.entries[key]
	_, isEnsemble := s.Ensembles[key]
	for _, otherKey := range s.order {
		other := s.entries[otherKey]
		if otherKey == key {
			return
		}
		if _, alike := s.Ensembles[otherKey]; alike != isEnsemble || other.Description == nil || other.Namespace == e.Namespace ||
			!strings.HasPrefix(e.name, other.name) && !strings.HasPrefix(other.name, e.name) {
			continue
		}
		if i := slices.IndexFunc(e.Objects, func(object string) bool { return slices.Contains(other.Objects, object) }); i >= 0 {
			problems.Add(e.path, "would make a %s, as does %s, and Pulumi could not tell them apart; rename one", e.Objects[i], other.path)
		}
	}
}
