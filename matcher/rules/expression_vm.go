package rules

import (
	"errors"
	"sync"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/muster/muster/db/config"
)

// One evaluation may run baseStepLimit loop iterations, plus stepLimitPerPlayer for each player in its scope. The limit
// keeps an expression with nested loops from stalling the matcher.
const (
	baseStepLimit      = 1000
	stepLimitPerPlayer = 100
)

var errStepLimit = errors.New("it loops too often")

// expressionVM evaluates one expression at a time.
type expressionVM struct {
	vm             vm.VM
	variables      map[string]any
	remainingSteps int
}

var expressionVMPool = sync.Pool{New: func() any {
	machine := &expressionVM{}
	machine.variables = map[string]any{config.StepFunc: machine.countStep}
	return machine
}}

// countStep is called by a compiled expression in each loop iteration.
func (m *expressionVM) countStep() bool {
	m.remainingSteps--
	if m.remainingSteps < 0 {
		panic(errStepLimit) // vm.Run recovers it and returns it as an error
	}
	return true
}

// evaluateExpression runs expression with the variables that bindVariables sets. With an error, the result is false.
func evaluateExpression(
	expression *config.Expression,
	playerCount int,
	wait time.Duration,
	bindVariables func(variables map[string]any),
) (bool, error) {
	machine, _ := expressionVMPool.Get().(*expressionVM)
	defer expressionVMPool.Put(machine)

	machine.remainingSteps = baseStepLimit + stepLimitPerPlayer*playerCount
	machine.variables["wait"] = wait.Seconds()
	bindVariables(machine.variables)

	result, err := machine.vm.Run(expression.Program, machine.variables)
	isTrue, _ := result.(bool)
	return isTrue, err
}
