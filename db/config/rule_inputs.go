package config

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// ReadsField reports whether the rule can read a player's attribute, or a built-in field such as skill.
// An expression with a computed member name, such as player[player.choice], can read every field.
func (r *Rule) ReadsField(name string) bool {
	if r.Expr == "" {
		attributeNames := []string{r.Same, r.Overlap, r.Distance, r.Limit, r.Block, r.Crossplay, r.Consent}
		return slices.Contains(attributeNames, name)
	}

	tree, err := parser.Parse(r.Expr)
	if err != nil {
		return true
	}
	access := ast.Find(tree.Node, func(node ast.Node) bool { return canAccessField(node, name) })
	return access != nil
}

func canAccessField(node ast.Node, name string) bool {
	member, isMember := node.(*ast.MemberNode)
	if !isMember {
		return false
	}
	switch property := member.Property.(type) {
	case *ast.StringNode:
		return property.Value == name
	case *ast.IntegerNode:
		return false
	default:
		return true
	}
}
