package symbolize_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

func TestCPythonTrampolinesUnwindFromAMap(t *testing.T) {
	const text = "1000 b py::leaf:a.py\n100b b py::driver:a.py\n1016 b py::<module>:a.py\n"
	const toDriver, toModule, stackAddr = 0x100b + 6, 0x1016 + 6, 0x7000
	p := processOf(closedLater(t)(symbolize.OpenPerfMap(saveJITFile(t, t.TempDir(), "map", text))))
	stack := unwind.Stack{Addr: stackAddr}
	for _, word := range []uint64{toModule, toDriver, toDriver, toModule, 0, 0} { // each padding word is stale
		stack.Data = binary.LittleEndian.AppendUint64(stack.Data, word)
	}
	for offset, sp := range map[uint64]uint64{0: 8, 4: 0, 6: 0, 10: 8} {
		regs := &unwind.Regs{Arch: unwind.AMD64}
		regs.SetPC(0x1000 + offset)
		regs.SetSP(stackAddr + sp)
		frames, _, err := p.Unwind(t.Context(), 0, regs, stack, nil)
		require.NoError(t, err)
		assert.Equal(t, []unwind.Frame{
			{Addr: toDriver, Return: true, Method: unwind.MethodCode},
			{Addr: toModule, Return: true, Method: unwind.MethodCode},
		}, frames[1:], "at offset %d", offset)
	}
}

func TestInstructionsThatHideTheFrameAreNotRead(t *testing.T) {
	for name, read := range map[string]bool{"LA;run()V": true, "Interpreter": false, "void [A] A::Run()[OptimizedTier1OSR]": false} {
		var b bytes.Buffer
		w, err := perfmap.NewDumpWriter(&b, perfmap.Header{PID: 42, Machine: 62})
		require.NoError(t, err)
		_, err = w.Load(perfmap.Load{Time: 1, Addr: 0x1000, Name: name, Bytes: []byte{0x90, 0xc3}})
		require.NoError(t, err)
		code, _ := closedLater(t)(symbolize.OpenJitdump(saveJITFile(t, t.TempDir(), "dump", b.String()))).CodeAt(0x1000, 0)
		assert.Equal(t, name, code.Name)
		assert.Equal(t, read, code.Table != nil, name)
	}
}
