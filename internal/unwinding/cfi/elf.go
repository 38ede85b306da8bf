package cfi

import (
	"debug/elf"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// FromELF is for those who do not yet use object.Binary.CallFrames.
func FromELF(main, debug *elffile.File) *Info {
	s := Sections{AddrSize: main.AddrSize, BigEndian: main.BigEndian, At: main.At}
	if eh := main.Section(".eh_frame"); eh != nil {
		s.EHFrame, s.EHFrameSize = eh.Addr, eh.Size
	}
	if header := main.Segment(elf.PT_GNU_EH_FRAME); header != nil {
		s.Header = header.Addr
	}
	for _, f := range []*elffile.File{main, debug} {
		if f != nil && f.Section(".debug_frame") != nil {
			s.DebugFrames = append(s.DebugFrames, func() (DebugFrame, error) {
				data, err := f.Data(f.Section(".debug_frame"))
				return DebugFrame{Data: data}, err
			})
			break
		}
	}
	return New(s)
}
