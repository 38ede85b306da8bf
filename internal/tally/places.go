package tally

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/weight"
)

// LineCount is one source line's row of a Report.
type LineCount struct {
	// Function is the row, in the same Report, that these samples are in.
	Function *FunctionCount
	File     string
	Line     int
	// Self counts the samples taken on this line. Guessed is how many of those bear a
	// flag that doubts the name or the line.
	Self, Guessed int64
}

// ModuleCount is one module's row of a Report. Samples count whether they have a name
// or not, and in the module where they lay, whatever is folded.
type ModuleCount struct {
	// Module is "[unknown]" for the samples that lay in none.
	Module string
	// Self counts the samples taken in the module, and Total those that have it
	// anywhere in their stack, once each.
	Self, Total int64
}

// UnknownModule stands for the module of a sampled address that has none.
const UnknownModule = "[unknown]"

type lineRow struct {
	function      *functionRow
	file          string
	line          int
	self, guessed weight.Amount
	// next is the row for the same function and number in another file, or nil.
	next *lineRow
}

// add counts a sample at an address with some flags.
func (row *lineRow) add(flags model.Flags, n weight.Amount) {
	row.self.Add(n)
	if flags&^model.FlagCallerInferred != 0 {
		row.guessed.Add(n)
	}
}

type lineRows struct {
	list []*lineRow
	// byNumber goes by the function's index and the line's number.
	byNumber map[uint64]*lineRow
	// unknown takes the samples that have no line, and is in no Report.
	unknown lineRow
}

// of returns the row for the line of one of an address's frames.
func (rows *lineRows) of(fn *functionRow, res *model.Result, frame int) *lineRow {
	file, line := function.LineOf(res, frame)
	if line == 0 {
		return &rows.unknown
	}
	key := uint64(fn.Index)<<32 ^ uint64(line)
	first := rows.byNumber[key]
	for row := first; row != nil; row = row.next {
		if row.function == fn && row.line == line && row.file == file {
			return row
		}
	}
	if rows.byNumber == nil {
		rows.byNumber = map[uint64]*lineRow{}
	}
	row := &lineRow{function: fn, file: file, line: line, next: first}
	rows.byNumber[key], rows.list = row, append(rows.list, row)
	return row
}

// least returns the amount of the nth hottest line, or zero if n is.
func (rows *lineRows) least(order ranking, n int) int64 {
	if n == 0 {
		return 0
	}
	top := make([]int64, n) // in rising order
	for _, row := range rows.list {
		if amount := row.self.Of(order.byWeight); amount > top[0] {
			top[0] = amount
			slices.Sort(top)
		}
	}
	return top[0]
}

// sorted returns the rows in order, or with few as in LimitLines.
func (rows *lineRows) sorted(order ranking, few int) []*lineRow {
	least := rows.least(order, few)
	list := slices.DeleteFunc(slices.Clone(rows.list), func(row *lineRow) bool {
		return row.self.Of(order.byWeight) < least && row.function.Origin != model.OriginJIT
	})
	slices.SortFunc(list, func(a, b *lineRow) int {
		if c := order.amounts(a.self, b.self); c != 0 {
			return c
		}
		if c := cmp.Or(strings.Compare(a.file, b.file), cmp.Compare(a.line, b.line)); c != 0 {
			return c
		}
		return order.functions(a.function, b.function)
	})
	return list
}

type moduleRow struct {
	module string
	self   weight.Amount
	total  oncePerSample
}

type moduleRows map[string]*moduleRow

// add leaves out a caller that lies in no module, which is mostly the junk that ends a chain.
func (rows *moduleRows) add(stack *sample.Stack, serial uint64, n weight.Amount) {
	sampled := UnknownModule
	if stack.Len() > 0 {
		sampled = cmp.Or(stack.Module(0), sampled)
	}
	row := rows.of(sampled)
	row.self.Add(n)
	row.total.add(serial, n)
	for i := range stack.Len() {
		if module := stack.Module(i); module != "" && module != row.module {
			row = rows.of(module)
			row.total.add(serial, n)
		}
	}
}

func (rows *moduleRows) of(module string) *moduleRow {
	row := (*rows)[module]
	if row == nil {
		if *rows == nil {
			*rows = moduleRows{}
		}
		row = &moduleRow{module: module}
		(*rows)[module] = row
	}
	return row
}

func (rows moduleRows) sorted(order ranking) []*moduleRow {
	return slices.SortedFunc(maps.Values(rows), func(a, b *moduleRow) int {
		return cmp.Or(order.amounts(a.self, b.self), order.amounts(a.total.amount, b.total.amount), cmp.Compare(a.module, b.module))
	})
}
