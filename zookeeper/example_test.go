package zookeeper_test

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pulumistateful/pulumi-stateful/statefulapp"
	"github.com/pulumistateful/pulumi-stateful/zookeeper"
)

func ExampleNew() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		ensemble, err := zookeeper.New(ctx, "zookeeper", nil)
		if err != nil {
			return err
		}
		ctx.Export("connect", ensemble.Connect)
		return nil
	})
}

// Kafka starts once the ensemble is proved, with its own chroot and credentials.
func ExampleEnsemble_Wire() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		ensemble, err := zookeeper.New(ctx, "zookeeper", &zookeeper.Args{
			Clients: map[string]zookeeper.Client{"kafka": {Auth: zookeeper.SASL}},
		})
		if err != nil {
			return err
		}
		kafka, err := ensemble.Wire(&statefulapp.Args{Image: pulumi.String("registry.example.com/kafka:3.9")}, "kafka")
		if err != nil {
			return err
		}
		_, err = statefulapp.New(ctx, "kafka", kafka)
		return err
	})
}

func ExampleArgs_Validate() {
	args := &zookeeper.Args{Settings: map[string]string{"dataDir": "/tmp"}}
	fmt.Println(args.Validate())
	// Output: settings.dataDir: is managed; remove it and use storage
}
