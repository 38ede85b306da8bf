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
	ret, sp uint64
	kind    frameKind
}

type tracer struct {
	stub      *stub
	target    *target
	modules   modules
	out       *json.Encoder
	interrupt string

	stack   []frame
	lengths map[uint64]uint64 // of the instructions seen so far
	signals int
	// leaping is set while longjmp or a throw has moved sp but not yet pc.
	leaping bool
}

func newTracer(s *stub, ms modules, out io.Writer, interrupt string) *tracer {
	return &tracer{stub: s, target: ms[0].target, modules: ms, out: json.NewEncoder(out), interrupt: interrupt, lengths: map[uint64]uint64{}}
}

// run steps from main's first instruction to its return.
func (t *tracer) run(steps int) error {
	regs := t.stub.registers(t.target)
	t.stack = []frame{t.entered(&regs)}
	for ; steps > 0 && len(t.stack) > 0 && t.stub.err == nil; steps-- {
		if _, seen := t.lengths[regs.pc()]; !seen {
			if err := t.visit(&regs); err != nil {
				return err
			}
		}
		t.length(&regs)
		pc, sp := regs.pc(), regs.sp()
		t.stub.resume("s")
		regs = t.stub.registers(t.target)
		t.track(&regs, pc, sp)
	}
	return t.stub.err
}

// entered returns the frame that a call would have made, had it just run.
func (t *tracer) entered(regs *registers) frame {
	if t.target.pushesReturn() {
		return frame{ret: littleEndian(t.stub.memory(regs.sp(), regs.sp()+8)), sp: regs.sp() + 8}
	}
	return frame{ret: regs.r[t.target.lr] &^ 1, sp: regs.sp()}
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
	signal := [...]string{"1e", "1f"}[t.signals%2] // gdb's numbers for SIGUSR1 and SIGUSR2
	// A step would run the handler's first instruction too, which may move sp.
	t.stub.runTo(t.modules.address("handler"), "vCont;C"+signal)
	at := *regs
	*regs = t.stub.registers(t.target)
	t.stack = append(t.stack, frame{at.pc(), at.sp(), interrupted}, frame{t.entered(regs).ret, at.sp(), trampoline})
	return t.sample(regs)
}

func (t *tracer) length(regs *registers) uint64 {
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

// track updates the shadow stack after the step from pc and sp.
func (t *tracer) track(regs *registers, pc, sp uint64) {
	if top := t.stack[len(t.stack)-1]; top.kind == interrupted {
		if t.follows(regs.pc(), pc) {
			return
		}
		t.stack = t.stack[:len(t.stack)-1]
		// qemu may have run the interrupted instruction in the same step.
		if pc, sp = top.ret, top.sp; regs.pc() == pc {
			return
		}
	}
	top, jumped := t.stack[len(t.stack)-1], !t.follows(regs.pc(), pc)
	pushes := t.target.pushesReturn()
	switch {
	case (jumped || pushes) && regs.pc() == top.ret && (regs.sp() == top.sp || top.kind == trampoline):
		t.stack = t.stack[:len(t.stack)-1]
	case regs.sp() > top.sp && top.kind != trampoline:
		if t.leaping = !jumped; jumped {
			t.stack = slices.DeleteFunc(t.stack, func(f frame) bool { return f.sp <= regs.sp() })
		}
	case pushes && regs.sp() == sp-8 || !pushes && jumped:
		if f := t.entered(regs); t.follows(f.ret, pc) && f.ret != regs.pc() {
			t.stack = append(t.stack, f)
		}
	}
}

// follows reports whether addr is the instruction after the one at pc. On
// x86-64, whose lengths are not decoded, it is whether it may be.
func (t *tracer) follows(addr, pc uint64) bool {
	if t.target.pushesReturn() {
		return addr-pc-1 < 15
	}
	return addr == pc+t.lengths[pc]
}

type sample struct {
	PC       string   `json:"pc"`
	Thumb    bool     `json:"thumb,omitempty"`
	CPSR     string   `json:"cpsr,omitempty"`
	Regs     []string `json:"regs"`
	SP       string   `json:"sp"`
	Stack    []byte   `json:"stack"`
	Callers  []string `json:"callers"`
	Function string   `json:"function"`
	Covered  bool     `json:"covered"`
}

func (t *tracer) sample(regs *registers) error {
	s := sample{
		PC: hexWord(regs.pc()), Thumb: regs.thumb(), SP: hexWord(regs.sp()),
		Stack:    t.stub.memory(regs.sp(), t.stack[0].sp),
		Function: t.modules.function(regs.pc()),
		Covered:  t.modules.covered(regs.pc()),
	}
	if t.target.isARM() {
		s.CPSR = hexWord(regs.cpsr)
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
