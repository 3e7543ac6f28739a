// Package kube registers plain Kubernetes objects as Pulumi resources.
//
// Objects are built from k8s.io/api types, with a placeholder string wherever a value is a Pulumi
// Output. Each Output goes back to its leaf at registration, so that one unknown value leaves the
// rest of the object visible to preview.
package kube

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
)

// A placeholder is a valid name of any kind, so that validation passes over it. Its random part
// keeps users' text from ever being taken for one.
var placeholder = "output-" + strings.ToLower(rand.Text()[:12]) + "-"

// Inputs holds the Outputs that placeholders stand for. The zero value is ready to use.
type Inputs struct {
	outputs map[string]pulumi.StringOutput
	links   map[string]bool
}

// Known returns the value of an Input that is a plain string.
func Known(input pulumi.StringInput) (string, bool) {
	text, ok := input.(pulumi.String)
	return string(text), ok || input == nil
}

// IsPlaceholder reports whether text stands for an Output.
func IsPlaceholder(text string) bool { return strings.HasPrefix(text, placeholder) }

// Ref returns the string to build with: the value if it is plain, and otherwise a placeholder,
// which must be used as a whole leaf.
func (in *Inputs) Ref(input pulumi.StringInput) string {
	if text, ok := Known(input); ok {
		return text
	}
	if in.outputs == nil {
		in.outputs, in.links = map[string]pulumi.StringOutput{}, map[string]bool{}
	}
	ref := placeholder + strconv.Itoa(len(in.outputs))
	in.outputs[ref] = input.ToStringOutput()
	return ref
}

// Link is Ref for a value that is part of an object's identity: it stays a property dependency
// even of a StatefulSet or a kept object, whose other Outputs are detached.
func (in *Inputs) Link(input pulumi.StringInput) string {
	ref := in.Ref(input)
	if _, ok := in.outputs[ref]; ok {
		in.links[ref] = true
	}
	return ref
}

// Input is the reverse of Ref.
func (in *Inputs) Input(ref string) pulumi.StringInput {
	if output, ok := in.outputs[ref]; ok {
		return output
	}
	return pulumi.String(ref)
}

// Map applies f to an Input, at once if it is plain.
func Map(input pulumi.StringInput, f func(string) string) pulumi.StringInput {
	if text, ok := Known(input); ok {
		return pulumi.String(f(text))
	}
	return input.ToStringOutput().ApplyT(f).(pulumi.StringOutput)
}

// After returns the input as an Output that also depends on the resources, and is known in
// preview if the input is.
func After(ctx *pulumi.Context, input pulumi.Input, resources ...pulumi.Resource) pulumi.Output {
	return pulumi.OutputWithDependencies(ctx.Context(), pulumi.ToOutput(input), resources...)
}

// Later returns a value that resolves once the resource is registered, and depends on nothing.
func Later(ctx *pulumi.Context, value pulumi.String, resource pulumi.Resource) pulumi.StringOutput {
	return value.ToStringOutput().ApplyT(func(value string) (string, error) {
		_, err := internals.UnsafeAwaitOutput(ctx.Context(), resource.URN())
		return value, err
	}).(pulumi.StringOutput)
}

// detach splits an Output into its bare value and an option that waits for its sources. When
// Pulumi deletes a resource in order to replace it, it first deletes whatever holds that
// resource's outputs in a property that might force a replacement. Waiting alone has no such effect.
func detach(ctx context.Context, output pulumi.StringOutput) (pulumi.Output, pulumi.ResourceOption) {
	start := pulumi.String("").ToStringOutput()
	value := start.ApplyT(func(string) (any, error) {
		result, err := internals.UnsafeAwaitOutput(ctx, output)
		switch {
		case err != nil:
			return nil, err
		case !result.Known:
			return pulumi.UnsafeUnknownOutput(nil), nil
		case result.Secret:
			return pulumi.ToSecret(result.Value), nil
		}
		return result.Value, nil
	})
	sources := start.ApplyT(func(string) ([]pulumi.Resource, error) {
		result, err := internals.UnsafeAwaitOutput(ctx, output)
		return result.Dependencies, err
	})
	return value, pulumi.DependsOnInputs(sources.(pulumi.ResourceArrayOutput))
}
