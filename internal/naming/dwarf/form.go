package dwarf

// A form says how an attribute's value is stored (7.5.6). The standard's forms
// keep their numbers, and GNU's are renumbered to fit a byte.
type form uint8

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formRefAlt        form = 0x2d // DW_FORM_GNU_ref_alt
	formAddrxOffset   form = 0x2e // DW_FORM_LLVM_addrx_offset
	formUnknown       form = 0x2f
)

func formOf(code uint64) form {
	if code <= uint64(formAddrx4) {
		return form(code)
	}
	switch code {
	case 0x1f01: // DW_FORM_GNU_addr_index
		return formAddrx
	case 0x1f02: // DW_FORM_GNU_str_index
		return formStrx
	case 0x1f20:
		return formRefAlt
	case 0x1f21: // DW_FORM_GNU_strp_alt
		return formStrpSup
	case 0x2001:
		return formAddrxOffset
	}
	return formUnknown
}

// An encoding is what the sizes of forms depend on.
type encoding struct {
	version    uint8
	addrSize   uint8
	offsetSize uint8
}

// variable is the size of a form whose values differ in size, or are unknown.
const variable = -1

func (e encoding) size(f form) int8 {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return int8(e.addrSize)
	case formRefAddr:
		if e.version == 2 {
			return int8(e.addrSize)
		}
		return int8(e.offsetSize)
	case formStrp, formLineStrp, formStrpSup, formSecOffset, formRefAlt:
		return int8(e.offsetSize)
	}
	return variable
}

// formSizes holds the size of every form under one encoding.
type formSizes [256]int8

func (s *scratch) sizesOf(enc encoding) *formSizes {
	if s.sizesFor != enc {
		s.sizesFor = enc
		for f := range s.sizes {
			s.sizes[f] = enc.size(form(f))
		}
	}
	return &s.sizes
}

func (f form) isAddress() bool {
	return f == formAddr || f == formAddrx || formAddrx1 <= f && f <= formAddrx4 || f == formAddrxOffset
}

// isLocalRef reports whether f is an offset from the start of its unit.
func (f form) isLocalRef() bool { return formRef1 <= f && f <= formRefUdata }
