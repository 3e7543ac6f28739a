// A program whose watcher is given a cluster that is not there.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/watcher"
)

const closedPort = `{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "x"}}],
	"clusters": [{"name": "x", "cluster": {"server": "https://127.0.0.1:1"}}]}`

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		_, err := statefulapp.New(ctx, "app", &statefulapp.Args{
			Namespace: pulumi.String(config.Require(ctx, "namespace")),
			Image:     pulumi.String(config.Require(ctx, "image")),
			Command:   []string{"sleep", "86400"},
		}, watcher.New(ctx, watcher.Args{Kubeconfig: pulumi.String(closedPort)}))
		return err
	})
}
