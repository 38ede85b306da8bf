package main

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
)

type frameKind uint8

const (
	called      frameKind = iota
	trampoline            // a signal handler's return address
	interrupted           // where the signal arrived
)

// frame is one entry of the shadow stack.
type frame struct {
	ret, sp uint32
	kind    frameKind
}

type tracer struct {
	stub      *stub
	modules   modules
	out       *json.Encoder
	interrupt string

	stack   []frame
	lengths map[uint32]uint32 // of the instructions seen so far
	signals int
	// leaping is set while longjmp or a throw has moved sp but not yet pc.
	leaping bool
}

func newTracer(s *stub, ms modules, out io.Writer, interrupt string) *tracer {
	return &tracer{stub: s, modules: ms, out: json.NewEncoder(out), interrupt: interrupt, lengths: map[uint32]uint32{}}
}

// run steps from main's first instruction to its return.
func (t *tracer) run(steps int) error {
	regs := t.stub.registers()
	t.stack = []frame{{ret: regs.lr(), sp: regs.sp()}}
	for ; steps > 0 && len(t.stack) > 0 && t.stub.err == nil; steps-- {
		if _, seen := t.lengths[regs.pc()]; !seen {
			if err := t.visit(&regs); err != nil {
				return err
			}
		}
		next := regs.pc() + t.length(&regs)
		t.stub.resume("s")
		regs = t.stub.registers()
		t.track(&regs, next)
	}
	return t.stub.err
}

// visit samples a new instruction, and interrupts it if asked to.
func (t *tracer) visit(regs *registers) error {
	t.length(regs)
	name := t.modules.function(regs.pc())
	// These replace every register, so that in between no stack is the true one.
	if t.leaping || strings.HasSuffix(name, "__longjmp") || strings.HasSuffix(name, "restore_core_regs") {
		return nil
	}
	if err := t.sample(regs); err != nil || t.interrupt == "" || !strings.HasPrefix(name, t.interrupt) {
		return err
	}
	t.signals++
	t.stub.resume([...]string{"vCont;S1e", "vCont;S1f"}[t.signals%2]) // gdb's numbers for SIGUSR1 and SIGUSR2
	at := *regs
	*regs = t.stub.registers()
	t.stack = append(t.stack, frame{at.pc(), at.sp(), interrupted}, frame{regs.lr(), at.sp(), trampoline})
	return t.sample(regs)
}

func (t *tracer) length(regs *registers) uint32 {
	n, ok := t.lengths[regs.pc()]
	if !ok {
		n = 4
		if b := t.stub.memory(regs.pc(), regs.pc()+2); regs.thumb() && len(b) == 2 && b[1] < 0xe8 {
			n = 2
		}
		t.lengths[regs.pc()] = n
	}
	return n
}

// track updates the shadow stack after a step; next is the address that follows
// the instruction just run.
func (t *tracer) track(regs *registers, next uint32) {
	if top := t.stack[len(t.stack)-1]; top.kind == interrupted {
		if regs.pc() == next {
			return
		}
		t.stack = t.stack[:len(t.stack)-1]
		// qemu may have run the interrupted instruction in the same step.
		next = top.ret + t.lengths[top.ret]
		if regs.pc() == top.ret {
			return
		}
	}
	top, jumped := t.stack[len(t.stack)-1], regs.pc() != next
	switch {
	case jumped && regs.pc() == top.ret && (regs.sp() == top.sp || top.kind == trampoline):
		t.stack = t.stack[:len(t.stack)-1]
	case regs.sp() > top.sp:
		if t.leaping = !jumped; jumped {
			t.stack = slices.DeleteFunc(t.stack, func(f frame) bool { return f.sp <= regs.sp() })
		}
	case jumped && regs.lr() == next:
		t.stack = append(t.stack, frame{ret: next, sp: regs.sp()})
	}
}

type sample struct {
	PC       string   `json:"pc"`
	Thumb    bool     `json:"thumb"`
	CPSR     string   `json:"cpsr"`
	Regs     []string `json:"regs"`
	SP       string   `json:"sp"`
	Stack    []byte   `json:"stack"`
	Callers  []string `json:"callers"`
	Function string   `json:"function"`
	Covered  bool     `json:"covered"`
}

func (t *tracer) sample(regs *registers) error {
	s := sample{
		PC: hexWord(regs.pc()), Thumb: regs.thumb(), CPSR: hexWord(regs.cpsr), SP: hexWord(regs.sp()),
		Stack:    t.stub.memory(regs.sp(), t.stack[0].sp),
		Function: t.modules.function(regs.pc()),
		Covered:  t.modules.covered(regs.pc()),
	}
	for _, r := range regs.r {
		s.Regs = append(s.Regs, hexWord(r))
	}
	for i, f := range slices.Backward(t.stack) {
		s.Callers = append(s.Callers, hexWord(f.ret))
		s.Covered = s.Covered && (i == 0 || t.modules.covered(f.ret-1))
	}
	return t.out.Encode(s)
}
