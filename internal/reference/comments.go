// Package reference derives the JSON Schema and the config reference from the config's types and
// their comments. A test keeps the checked-in files equal to what it returns.
package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"

	"github.com/pulumistateful/pulumi-stateful/internal/decode"
)

// Comments maps package.Type.Field to that field's comment.
type Comments map[string]string

// ReadComments reads them from a checkout.
func ReadComments(root string) (Comments, error) {
	comments := Comments{}
	for _, name := range []string{"internal/stack/config.go", "statefulapp/args.go", "zookeeper/args.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		var owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = file.Name.Name + "." + node.Name.Name
			case *ast.Field:
				for _, field := range node.Names {
					comments[owner+"."+field.Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
				}
			}
		}
	}
	return comments, nil
}

// of words a field's comment for its config key. It is empty for Kubernetes' own types.
func (c Comments) of(f decode.Field) string {
	if rest, ok := strings.CutPrefix(c[path.Base(f.Owner.PkgPath())+"."+f.Owner.Name()+"."+f.Name], f.Name); ok {
		return "`" + f.Key + "`" + rest
	}
	return ""
}
