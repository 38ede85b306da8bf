// Steptrace records the true call stack at each instruction of a program for ARM,
// arm64, x86 or x86-64, to test an unwinder. It single-steps main under qemu-user
// and keeps a shadow stack, in which no unwind table has a part. Each instruction is
// sampled the first time it runs. The program must have symbols and one thread.
//
//	go run ./internal/testsupport/steptrace [flags] FOLDER PROGRAM [ARG...]
//
// FOLDER gets the program and its libraries, and the set.json and
// samples.jsonl.gz that "symreplay unwind" takes. Set QEMU_LD_PREFIX for a
// dynamically linked program.
package main

import (
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

var (
	start     = flag.String("start", "main", "the `function` to trace")
	steps     = flag.Int("steps", 1_000_000, "stop after this many instructions")
	interrupt = flag.String("interrupt", "", "send SIGUSR1 and SIGUSR2 in turn, for a function named handler, at each instruction of the functions with this `prefix`")
	hurry     = flag.Bool("hurry", false, "run a function without stepping once it has returned twice with no new instruction")
	skip      = flag.String("skip", "", "run the functions whose whole name matches this `regexp` without stepping; they must return")
)

func main() {
	runtime.GOMAXPROCS(1) // Idle threads would spin at each wait for qemu.
	flag.Parse()
	if flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "usage: steptrace [flags] FOLDER PROGRAM [ARG...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := record(flag.Arg(0), flag.Args()[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "steptrace:", err)
		os.Exit(1)
	}
}

func record(folder string, command []string) error {
	skipped, err := regexp.Compile("^(" + *skip + ")$")
	if err != nil {
		return err
	}
	program, err := readModule(command[0])
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "steptrace")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	socket := filepath.Join(scratch, "gdb")
	qemu := exec.Command(program.target.qemu, append([]string{"-g", socket}, command...)...)
	// The environment lies on the stack, so an empty one makes runs repeatable.
	qemu.Env = []string{"QEMU_LD_PREFIX=" + os.Getenv("QEMU_LD_PREFIX"), "QEMU_UNSET_ENV=QEMU_LD_PREFIX"}
	qemu.Stderr = os.Stderr
	if err := qemu.Start(); err != nil {
		return err
	}
	defer func() { _, _ = qemu.Process.Kill(), qemu.Wait() }()
	stub, err := dial(socket)
	if err != nil {
		return err
	}
	program.bias = stub.loadBias()
	stub.runTo(program.address(*start), "c")
	if stub.err != nil {
		return fmt.Errorf("running to main: %w", stub.err)
	}
	modules, err := loadedModules(qemu.Process.Pid, program)
	if err != nil {
		return err
	}
	if err := modules.save(folder); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(folder, "samples.jsonl.gz"))
	if err != nil {
		return err
	}
	zip := gzip.NewWriter(file)
	return errors.Join(newTracer(stub, modules, zip, modules.addresses(skipped)).run(*steps), zip.Close(), file.Close())
}
