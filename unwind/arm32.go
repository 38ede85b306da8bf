package unwind

// armTable is what a Table holds for 32-bit ARM alone.
type armTable struct{}

// armWalker is what a Walker holds for 32-bit ARM alone.
type armWalker struct {
	rules cache[rule]
}

// stepARM leaves a frame of ARM or Thumb code.
func (w *Walker) stepARM() (Method, Stop) {
	t := w.code.Table
	if t == nil {
		return 0, StopNoInfo
	}
	addr := w.lookupPC() - w.code.Bias
	r := w.arm.rules.get(t, addr)
	if r == nil {
		r = w.arm.rules.put(t, addr, w.cfiRule(t, addr))
	}
	return w.apply(r)
}
