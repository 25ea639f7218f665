package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"
)

// StepFunc is the name of the function that a compiled expression calls in every iteration of a loop. The caller
// supplies it, and so can limit the work of an evaluation.
const StepFunc = "$step"

const maxExpressionNodes = 200

var (
	// expressionTypes maps the type of an attribute to its type in an expression.
	expressionTypes = map[Type]types.Type{
		Text:   types.String,
		Number: types.Float64,
		Bool:   types.Bool,
		List:   types.Array(types.String),
	}

	// builtInFields are the fields that every player has in an expression, in addition to the mode's attributes.
	builtInFields = types.Map{"id": types.String, "skill": types.Float64, "role": types.String, "party_size": types.Int}

	// allowedFunctions omits the built-in functions that read the clock, or that can build a value much larger than
	// their input.
	allowedFunctions = []string{
		"all", "any", "none", "one", "count", "filter", "map", "first", "last", "uniq", "flatten", "len",
		"sum", "abs", "ceil", "floor", "round", "min", "max", "mean", "median",
		"lower", "upper", "hasPrefix", "hasSuffix",
	}
)

// Expression is a compiled expr rule.
type Expression struct {
	Program *vm.Program
	Scope   Scope
}

// CompileExpression type-checks source against the mode's attributes and teams, and compiles it.
func (m *Mode) CompileExpression(source string) (*Expression, error) {
	options := []expr.Option{
		expr.Env(m.getVariableTypes()),
		expr.AsBool(),
		expr.MaxNodes(maxExpressionNodes),
		expr.Patch(stepCallInserter{}),
		expr.DisableAllBuiltins(),
	}
	for _, name := range allowedFunctions {
		options = append(options, expr.EnableBuiltin(name))
	}

	program, err := expr.Compile(source, options...)
	if sourceErr, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s, at character %d", sourceErr.Message, sourceErr.From+1)
	}
	if err != nil {
		return nil, fmt.Errorf("must be a condition that is true or false: %w", err)
	}
	if program.Node().Type().Kind() != reflect.Bool {
		return nil, errors.New("must be a condition that is true or false; add a comparison")
	}

	scope, err := inferScope(source)
	if err != nil {
		return nil, err
	}
	return &Expression{Program: program, Scope: scope}, nil
}

// getVariableTypes returns the variables that an expression of this mode can use.
func (m *Mode) getVariableTypes() types.Map {
	playerType := maps.Clone(builtInFields)
	for name, attribute := range m.Attributes {
		playerType[name] = expressionTypes[attribute.Type]
	}
	playerListType := types.Array(playerType)

	namedTeams := types.Map{}
	for _, team := range m.Teams {
		if team.Name != "" {
			namedTeams[team.Name] = playerListType
		}
	}

	return types.Map{
		"player":  playerType,
		"other":   playerType,
		"players": playerListType,
		"teams":   types.Array(playerListType),
		"team":    namedTeams,
		"wait":    types.Float64,
		StepFunc:  types.TypeOf(func() bool { return true }),
	}
}

// stepCallInserter is an ast.Visitor that inserts a call of StepFunc before the body of each loop.
type stepCallInserter struct{}

func (stepCallInserter) Visit(node *ast.Node) {
	if loopBody, ok := (*node).(*ast.PredicateNode); ok {
		stepCall := &ast.CallNode{Callee: &ast.IdentifierNode{Value: StepFunc}}
		loopBody.Node = &ast.SequenceNode{Nodes: []ast.Node{stepCall, loopBody.Node}}
	}
}
