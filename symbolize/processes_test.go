package symbolize_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

func ExampleProcesses() {
	root, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(root)
	_ = os.Mkdir(filepath.Join(root, "tmp"), 0o777)
	_ = os.WriteFile(filepath.Join(root, "tmp/perf-7.map"), []byte("7000 10 fibonacci\n"), 0o666)

	processes, err := symbolize.NewProcesses(nil, symbolize.WithRoot(root))
	if err != nil {
		log.Fatal(err)
	}
	defer processes.Close()
	processes.Exec(100, 7, "node")
	processes.Map(110, 7, symbolize.Mapping{Start: 0x7000, End: 0x8000})
	_ = processes.Fork(120, 7, 7, 8, 8)

	task, _ := processes.Task(8, 8)
	res, _ := task.Process.Lookup(context.Background(), symbolize.Query{Addr: 0x7004, Time: 130})
	fmt.Println(task.Name, res.Frames[0].Function)
	// Output: node fibonacci
}

func TestProcessesKeepWhatEndedUntilForget(t *testing.T) {
	ps, err := symbolize.NewProcesses(nil)
	require.NoError(t, err)
	defer ps.Close()
	task := func(pid, tid int) symbolize.Task {
		task, err := ps.Task(pid, tid)
		require.NoError(t, err)
		return task
	}
	ps.Exec(1, 7, "sh")
	require.NoError(t, ps.Fork(2, 7, 7, 7, 9))
	shell := task(7, 9)
	ps.Exec(10, 7, "ls")
	ps.Exit(20, 7)

	ps.Forget(10)
	assert.Equal(t, "ls", task(7, 7).Name)
	assert.NotSame(t, shell.Process, task(7, 7).Process)
	assert.Same(t, shell.Process, task(7, 7).Previous)
	ps.Forget(11)
	assert.Nil(t, task(7, 7).Previous)
	ps.Forget(21)
	assert.Empty(t, task(7, 7).Name)
}
