package kube

import (
	"fmt"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Unknown is the value of an annotation that preview cannot know yet.
const Unknown = "[unknown]"

var hooks atomic.Int64

// HookName returns a name that no other hook of the program has.
func HookName(purpose string) string { return fmt.Sprintf("stateful-%s-%d", purpose, hooks.Add(1)) }

// Guard returns an option that lets check refuse an update, in preview too, from the object's
// annotations before and after. It reads the old outputs, because old inputs go stale when a
// wait times out.
func (r *Registrar) Guard(check func(namespace string, before, after map[string]string) error) pulumi.ResourceOption {
	hook, err := r.Ctx.RegisterResourceHook(HookName("guard"), func(args *pulumi.ResourceHookArgs) error {
		namespace, _ := Lookup(args.OldOutputs, "metadata", "namespace").V.(string)
		return check(namespace, annotations(args.OldOutputs), annotations(args.NewInputs))
	}, &pulumi.ResourceHookOptions{OnDryRun: true})
	if r.Fail(err); err != nil {
		return pulumi.Composite()
	}
	return pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeUpdate: []*pulumi.ResourceHook{hook}})
}

// Lookup follows keys into the properties that a hook is given. It returns null if one is missing.
func Lookup(props resource.PropertyMap, keys ...string) resource.PropertyValue {
	value := resource.NewProperty(props)
	for _, key := range keys {
		if !value.IsObject() {
			return resource.NewNullProperty()
		}
		for value = value.ObjectValue()[resource.PropertyKey(key)]; value.IsSecret(); {
			value = value.SecretValue().Element
		}
	}
	return value
}

func annotations(props resource.PropertyMap) map[string]string {
	found := map[string]string{}
	if all := Lookup(props, "metadata", "annotations"); all.IsObject() {
		for key := range all.ObjectValue() {
			found[string(key)] = Unknown
			if value := Lookup(all.ObjectValue(), string(key)); value.IsString() {
				found[string(key)] = value.StringValue()
			}
		}
	}
	return found
}
