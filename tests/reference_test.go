package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/pulumistateful/pulumi-stateful/internal/reference"
)

func TestTheSchemaAndTheReferenceFollowTheTypes(t *testing.T) {
	comments, err := reference.ReadComments("..")
	require.NoError(t, err)
	schema, err := comments.Schema()
	require.NoError(t, err)
	golden(t, "../stack.schema.json", string(schema))
	golden(t, "../docs/reference.md", comments.Markdown())
	assert.NotContains(t, comments.Markdown(), "|  |", "a key has no comment that starts with its name")
}

func TestEveryStackFileIsValidAndFitsTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../stack.schema.json")
	require.NoError(t, err)
	fits := func(text string) error {
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		return schema.Validate(document)
	}
	for _, pattern := range []string{"../Pulumi.*.yaml", "../examples/*/Pulumi.example.yaml", "testdata/workloads/*.yaml"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.NoError(t, fits(string(text)), file)
			_, err = parseFile(string(text))
			assert.NoError(t, err, file)
		}
	}
	prefixed := strings.NewReplacer("\t", " ", "ensembles:", "stateful:ensembles:", "apps:", "stateful:apps:")
	assert.NoError(t, fits(prefixed.Replace("config: {kubernetes:context: x, "+everything+"}")))
	for _, config := range []string{"stateful:app: {}", ensemble("replcas: 1"), app("security: strict"), app("env: {A: {secure: x}}"), app("replicas: many")} {
		assert.Error(t, fits(prefixed.Replace("config: {"+config+"}")), config)
	}
}
