package stack

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pulumistateful/pulumi-stateful/internal/decode"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

var errEmpty = errors.New("the stack has no entry; add one with: pulumi config set --path ensembles.zookeeper.replicas 3")

// Parse decodes and checks a config tree, and reports all of its problems at once.
func Parse(tree map[string]any) (*Stack, error) {
	s := &Stack{entries: map[string]entry{}}
	ensembles, _ := tree["ensembles"].(map[string]any)
	apps, _ := tree["apps"].(map[string]any)
	var problems problem.List
	if count := len(ensembles) + len(apps); count > MaxEntries {
		problems.Add("", "the stack has %d entries; keep to %d, and move the rest to another stack", count, MaxEntries)
		return nil, problems
	}
	for _, ensemble := range ensembles {
		flattenSettings(ensemble)
	}
	problems = decode.Into("", tree, &s.Config)
	if len(problems) == 0 && len(s.Ensembles)+len(s.Apps) == 0 {
		return nil, errEmpty
	}
	// What could not be decoded is zero now, and would be reported a second time.
	var found problem.List
	s.describeEntries(&found)
	s.checkTies(&found)
	s.checkCollisions(&found)
	undecoded := problems[:min(len(problems), 100)]
	for _, p := range found {
		if !undecoded.Covers(p.Path) {
			problems = append(problems, p)
		}
	}
	if len(problems) > 0 {
		slices.SortStableFunc(problems, func(a, b problem.Problem) int { return cmp.Compare(a.Path, b.Path) })
		return nil, problems
	}
	return s, nil
}

// flattenSettings undoes what `pulumi config set --path` makes of a key with dots in it, and joins
// a list with commas.
func flattenSettings(ensemble any) {
	keys, _ := ensemble.(map[string]any)
	settings, ok := keys["settings"].(map[string]any)
	if !ok {
		return
	}
	flat := map[string]any{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for _, key := range sortedKeys(node) {
				walk(problem.Join(path, key), node[key])
			}
		case []any:
			var items []string
			if flat[path] = node; len(decode.Into("", node, &items)) == 0 {
				flat[path] = strings.Join(items, ",")
			}
		default:
			if _, twice := flat[path]; twice {
				node = map[string]any{} // The decoder refuses this, at the right path.
			}
			flat[path] = node
		}
	}
	walk("", settings)
	keys["settings"] = flat
}

func (s *Stack) describeEntries(problems *problem.List) {
	if domain := strings.Trim(s.ClusterDomain, "."); domain != "" {
		if problems.Subdomain("clusterDomain", domain); len(*problems) > 0 {
			s.ClusterDomain = ""
		}
	}
	add := func(key string, e entry, describe func() (*statefulapp.Description, error)) {
		if other, taken := s.entries[key]; taken {
			problems.Add(e.path, "has the name of %s, and their outputs would collide; rename one", other.path)
			return
		}
		var err error
		var own problem.List
		e.Description, err = describe()
		own.Include("", err)
		for _, p := range own {
			if p.Path == "name" && e.name == key {
				p.Path = ""
			}
			problems.Add(problem.Join(e.path, p.Path), "%s", p.Text)
		}
		if err == nil {
			for _, warning := range e.Warnings {
				s.Warnings = append(s.Warnings, e.path+"."+warning)
			}
		}
		s.entries[key] = e
	}
	for _, key := range sortedKeys(s.Ensembles) {
		args := s.Ensembles[key]
		args.Name, args.ClusterDomain = cmp.Or(args.Name, key, "-"), s.ClusterDomain
		s.Ensembles[key] = args
		add(key, entry{path: "ensembles." + key, name: args.Name}, args.Describe)
	}
	for _, key := range sortedKeys(s.Apps) {
		app := s.Apps[key]
		app.Name, app.ClusterDomain = cmp.Or(app.Name, key, "-"), s.ClusterDomain
		s.Apps[key] = app
		add(key, entry{path: "apps." + key, name: app.Name, needs: app.DependsOn}, app.Describe)
	}
}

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
