// The bare program registers the resources of an exported stack, state.json, with no logic.
package main

import (
	"encoding/json"
	"os"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

type component struct{ pulumi.ResourceState }

type custom struct{ pulumi.CustomResourceState }

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var state struct{ Deployment apitype.DeploymentV3 }
		text, err := os.ReadFile("state.json")
		if err == nil {
			err = json.Unmarshal(text, &state)
		}
		made := map[resource.URN]pulumi.Resource{}
		for _, r := range state.Deployment.Resources {
			if err != nil || r.Type.Package() == "pulumi" {
				continue
			}
			opts := []pulumi.ResourceOption{pulumi.Version("4.32.0"), pulumi.IgnoreChanges(r.IgnoreChanges), pulumi.RetainOnDelete(r.RetainOnDelete)}
			if made[r.Parent] != nil {
				opts = append(opts, pulumi.Parent(made[r.Parent]))
			}
			for _, urn := range r.Dependencies {
				opts = append(opts, pulumi.DependsOn([]pulumi.Resource{made[urn]}))
			}
			if made[r.URN] = new(component); r.Custom {
				made[r.URN] = new(custom)
			}
			err = ctx.RegisterResource(string(r.Type), r.URN.Name(), kubernetes.UntypedArgs(open(r.Inputs)), made[r.URN], opts...)
		}
		return err
	})
}

// open turns the export's plain-text secrets back into secrets.
func open(inputs map[string]any) map[string]any {
	if data, ok := inputs["data"].(map[string]any); ok && data["plaintext"] != nil {
		var values map[string]any
		_ = json.Unmarshal([]byte(data["plaintext"].(string)), &values)
		inputs["data"] = pulumi.ToSecret(values)
	}
	return inputs
}
