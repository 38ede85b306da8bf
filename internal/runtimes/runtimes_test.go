package runtimes

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// perfmap's tests have each runtime's names.

func TestJVMSignaturesAreDecodedAsHotSpotsMapHasThem(t *testing.T) {
	for written, want := range map[string]string{
		"LMain;viaA(J)J": "Main.viaA(long)",
		"Ljava/util/Map$E;<init>([[ILjava/lang/String;Z)[B": "java.util.Map$E.<init>(int[][], java.lang.String, boolean)",
		"La/B$$Lambda$1.0x0008;run()V":                      "a.B$$Lambda$1/0x0008.run()",
		"LMain;broken(Q)V":                                  "LMain;broken(Q)V",
		"La/B;.get(I)V":                                     "La/B;.get(I)V",
	} {
		n, r := Parse(written)
		assert.Equal(t, want, n.Function)
		assert.Same(t, HotSpot, r, written)
		assert.Zero(t, testing.AllocsPerRun(1, func() { Split(written) }))
	}
}

func TestAKnownScriptEndsAV8Name(t *testing.T) {
	n, _ := SplitV8Function("GET /users my app.js:3:-1", map[string]bool{"my app.js": true})
	assert.Equal(t, Name{Function: "GET /users", File: "my app.js", Line: 3}, n)
	n, _ = SplitV8Function("get size lib/a b.js:3:4", nil)
	assert.Equal(t, Name{Function: "get size", File: "lib/a b.js", Line: 3, Column: 4}, n)
}

func TestFileNames(t *testing.T) {
	for file, want := range map[string]int{
		"/a/jit-42.dump": 42, "jit-42-llvm.dump (deleted)": 42, "jit-42.dump.gz": 42, "jit-.dump": 0, "jit-x.dump": 0, "/jit-42.dump/a": 0,
	} {
		pid, ok := DumpPID(file)
		assert.Equal(t, want, pid, file)
		assert.Equal(t, want != 0, ok, file)
	}
	assert.True(t, IsJITFile("perf-7.1000.map"))
	assert.Same(t, HotSpot, OfBinary("/jdk/lib/server/libjvm.so"))
	assert.Nil(t, OfBinary("/usr/lib/libc.so.6"))
}

func TestIsInterpreter(t *testing.T) {
	assert.True(t, IsInterpreter("/usr/bin/python3.12", "_PyEval_EvalFrameDefault"))
	assert.True(t, IsInterpreter("/lib/libruby.so.4.0", "rb_ary_push"))
	assert.True(t, IsInterpreter("/usr/bin/node", "Builtins_LdaGlobalHandler"))
	assert.False(t, IsInterpreter("/usr/bin/node", "v8::internal::Scavenger::Process()"))
	// These run functions that have no frame, so their caller is not the one at work.
	assert.False(t, IsInterpreter("/lib/libruby.so.4.0", "vm_exec_core"))
	assert.False(t, IsInterpreter("perf-1.map", "Interpreter"))
	assert.False(t, IsInterpreter("/usr/bin/node", "Builtins_InterpreterEntryTrampoline"))
}
