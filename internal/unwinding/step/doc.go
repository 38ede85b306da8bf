// Package step is the vocabulary that all CPUs and all sources of unwind
// information share. Whatever says how to leave a frame (a table, the
// instructions, a frame record's layout, the kernel's signal frame) becomes a
// plain [Rule], and one step applies it to a [Frame]:
//
//	rule := step.Rule{SP: step.Plus(sp, 16), Return: step.At(sp, 8)}
//	rule.Set(fp, step.At(sp, 0))
//	ra, hasRA := frame.Eval(&rule, rule.Return)
//	top, hasSP := frame.Eval(&rule, rule.SP)
//	frame.Restore(&rule)
//
// Registers go by their DWARF numbers.
package step
