package object

import (
	"debug/elf"

	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// CallFrames returns the call frame information of Main's .eh_frame, and then of
// the .debug_frame in Main, in Debug and in the MiniDebugInfo. Each is opened
// only when those before it have no answer.
func (b *Binary) CallFrames() *cfi.Info {
	o := b.Main
	s := cfi.Sections{AddrSize: o.AddrSize, BigEndian: o.BigEndian, At: o.At}
	if eh := o.Section(".eh_frame"); eh != nil {
		s.EHFrame, s.EHFrameSize = eh.Addr, eh.Size
	}
	if o.ELF != nil {
		if header := o.ELF.Segment(elf.PT_GNU_EH_FRAME); header != nil {
			s.Header = header.Addr
		}
	}
	for _, file := range []*Object{o, b.Debug} {
		if file != nil && file.Section(".debug_frame") != nil {
			s.DebugFrames = append(s.DebugFrames, func() (cfi.DebugFrame, error) { return b.debugFrame(file) })
			break
		}
	}
	if o.Section(".gnu_debugdata") != nil {
		s.DebugFrames = append(s.DebugFrames, func() (cfi.DebugFrame, error) {
			// Naming warns of damage there. Most hold no table, so it need not end a walk.
			if mini, _ := b.MiniDebugInfo(); mini != nil {
				return b.debugFrame(mini)
			}
			return cfi.DebugFrame{}, nil
		})
	}
	return cfi.New(s)
}

func (b *Binary) debugFrame(o *Object) (cfi.DebugFrame, error) {
	s := o.Section(".debug_frame")
	data, err := o.Data(s)
	return cfi.DebugFrame{Data: data, Shift: b.ShiftOf(o), Inflated: s != nil && uint64(len(data)) != s.Size}, err
}
