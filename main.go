// The Pulumi program: it deploys the ensembles and apps that a stack's config lists.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/internal/stack"
	"github.com/pulumistateful/pulumi-stateful/watcher"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		config, err := stack.Load(ctx)
		if err != nil {
			return err
		}
		outputs, err := config.Deploy(ctx, watcher.Default(ctx))
		for name, output := range outputs {
			ctx.Export(name, output)
		}
		return err
	})
}
