package cpu

// GoCode is how Go's compiler and runtime use a CPU.
type GoCode struct {
	// runtime.goexit is NoOp, a call of CallSize bytes, and NoOp again.
	NoOp     []byte
	CallSize uint64
	// KeepsFP says that every function that calls has a frame record, and
	// RecordBelow that it lies just below the stack pointer.
	KeepsFP, RecordBelow bool
	// LoadsSP lists the instructions with which morestack and mcall switch to the system stack.
	LoadsSP [][]byte
	// Prologues lists how a compiled function with a frame starts.
	Prologues [][4]byte
	// StateAt, which may be nil, gives the state of the frame pointer at an offset in such a
	// function, or zero if a glance does not tell. code is the whole function.
	StateAt func(code []byte, offset uint64, returned bool) FPState
}
