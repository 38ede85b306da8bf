package unwind

// step64 leaves a frame on x86-64 or arm64.
func (w *Walker) step64() (Method, Stop) {
	t := w.code.Table
	if t == nil {
		return 0, StopNoInfo
	}
	addr := w.lookupPC() - w.code.Bias
	r := w.rules.get(t, addr)
	if r == nil {
		r = w.rules.put(t, addr, w.cfiRule(t, addr))
	}
	return w.apply(r)
}
