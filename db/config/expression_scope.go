package config

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Scope is the set of players for which an expression is evaluated. The variables that it uses determine it.
type Scope int

// The scopes, each with its variables.
const (
	EachPlayer Scope = iota // player
	EachPair                // player and other
	AllPlayers              // players
	AllTeams                // teams or team
)

// forbiddenSymbols can make the cost of an evaluation unbounded.
var forbiddenSymbols = []string{"..", "let", "matches", "$env"}

// symbolSet is an ast.Visitor that collects the identifiers and the operators of an expression.
type symbolSet map[string]bool

func (s symbolSet) Visit(node *ast.Node) {
	switch typedNode := (*node).(type) {
	case *ast.IdentifierNode:
		s[typedNode.Value] = true
	case *ast.BinaryNode:
		s[typedNode.Operator] = true
	case *ast.VariableDeclaratorNode:
		s["let"] = true
	}
}

// inferScope returns the scope of the expression source. It returns an error if source uses a forbidden symbol, or
// the variables of no scope or of incompatible scopes.
func inferScope(source string) (Scope, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return 0, fmt.Errorf("parse: %w", err)
	}
	symbols := symbolSet{}
	ast.Walk(&tree.Node, symbols)

	for _, symbol := range forbiddenSymbols {
		if symbols[symbol] {
			return 0, fmt.Errorf("%s is not allowed, because its cost is unbounded", symbol)
		}
	}

	usesSinglePlayer := symbols["player"] || symbols["other"]
	usesTeams := symbols["teams"] || symbols["team"]
	switch {
	case usesSinglePlayer && (usesTeams || symbols["players"]):
		return 0, errors.New("player and other cannot be combined with players, teams or team; split it into two rules")
	case usesTeams:
		return AllTeams, nil
	case symbols["players"]:
		return AllPlayers, nil
	case symbols["other"]:
		return EachPair, nil
	case symbols["player"]:
		return EachPlayer, nil
	default:
		return 0, errors.New("must use at least one of the variables player, other, players, teams and team")
	}
}
