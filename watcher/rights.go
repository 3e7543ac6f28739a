package watcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// checkRights looks for the rights that the provider's waits need. Without list, a wait has no
// end, so that stops the update. What else is missing gets a warning.
func (w *watcher) checkRights(c *client, s subject) error {
	own, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(s.apiVersion, s.kind))
	needed := []schema.GroupResource{own.GroupResource(), {Resource: "events"}}
	if s.awaited {
		needed = append(needed, schema.GroupResource{Resource: "pods"})
	}
	var fatal []error
	for _, resource := range needed {
		if s.namespace == "" && resource.Resource == "events" {
			continue
		}
		check, asked := w.rights.LoadOrStore(s.namespace+" "+resource.String(), sync.OnceValue(func() []string {
			return w.missingVerbs(c, s.namespace, resource)
		}))
		missing := check.(func() []string)()
		if len(missing) == 0 {
			continue
		}
		text := fmt.Sprintf("these credentials may not %s %s in the namespace %q, which Pulumi needs in order to wait. Add list and watch on %[2]s to their Role",
			strings.Join(missing, " or "), resource, s.namespace)
		if s.awaited && missing[0] == "list" && resource.Resource != "events" {
			fatal = append(fatal, errors.New(text))
		} else if !asked {
			w.warn(s, text)
		}
	}
	return errors.Join(fatal...)
}

// missingVerbs counts a verb only if the API server says that it is not allowed.
func (w *watcher) missingVerbs(c *client, namespace string, resource schema.GroupResource) (missing []string) {
	for _, verb := range []string{"list", "watch"} {
		review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: resource.Group, Resource: resource.Resource},
		}}
		body, err := json.Marshal(review)
		if err == nil {
			err = decodeResult(c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
				SetHeader("Content-Type", "application/json").Body(body).Do(w.ctx.Context()), &review)
		}
		if err == nil && !review.Status.Allowed {
			missing = append(missing, verb)
		}
	}
	return missing
}
