package process

import (
	"context"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
)

// kernelAnswers has the answers about one state of the kernel.
type kernelAnswers struct {
	version uint64
	answers.Table
}

// NameKernel is Name for addresses of the kernel.
func (n *Namer) NameKernel(ctx context.Context, k *kernel.Kernel, t model.Time, stack []sample.Site) (err error) {
	job := &stackJob{ctx: ctx, time: t}
	kept := n.kernel.Load()
	if version := k.Version(); kept == nil || kept.version != version {
		kept = &kernelAnswers{version: version}
		n.kernel.Store(kept)
	}
	changing := t != 0 && t < k.ChangedAt()
	for i := 0; i < len(stack) && err == nil; i++ {
		if i > 0 && sample.HasRole(&stack[i-1], answers.InterruptEntry) {
			stack[i].Return = false
		}
		if changing {
			err = n.nameChanging(job, k, &stack[i])
		} else {
			err = n.nameInKernel(job, k, &kept.Table, &stack[i])
		}
	}
	return err
}

func (n *Namer) nameInKernel(job *stackJob, k *kernel.Kernel, table *answers.Table, at *sample.Site) error {
	a := sample.AnswerOf(at)
	if !table.Find(sample.SiteAddr(at), a) {
		q, buf := sample.QueryOf(at, job.time), frameBuffers.Get().(*[16]model.Frame)
		defer frameBuffers.Put(buf)
		q.Buf = buf[:]
		res, err := k.Lookup(job.ctx, q)
		if err != nil || res.Degraded {
			return n.nameChanging(job, k, at)
		}
		*a = table.Add(sample.SiteAddr(at), &res, roleInKernel(&res))
	}
	sample.SetMapping(at, a.Shared.Mapping)
	return nil
}

// interruptEntries are the prefixes of the kernel's functions that an interrupt or an
// exception enters. In a chain, the address after one is the instruction that was stopped.
// See arch/x86/entry/entry_64.S, arch/arm64/kernel/entry.S and arch/arm/kernel/entry-armv.S.
var interruptEntries = [...]string{
	"asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt", "asm_exc_", "end_repeat_nmi", // x86 since Linux 5.8
	"asm_fred_entrypoint_kernel", "el1h_64_", "__irq_svc", "__dabt_svc", "__pabt_svc", "__und_svc",
}

// olderInterruptEntries are the whole names of those of x86 before Linux 5.8.
var olderInterruptEntries = [...]string{
	"ret_from_intr", "apic_timer_interrupt", "reschedule_interrupt", "call_function_interrupt",
	"call_function_single_interrupt", "irq_work_interrupt", "page_fault", "async_page_fault",
}

// roleInKernel returns no role for an address that is not the kernel's.
func roleInKernel(res *model.Result) answers.Role {
	if len(res.Frames) == 0 || res.Origin != model.OriginKernel {
		return 0
	}
	name := res.Frames[len(res.Frames)-1].Function
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if strings.HasSuffix(name, "_handler") || !slices.Contains(olderInterruptEntries[:], name) && !slices.ContainsFunc(interruptEntries[:], hasPrefix) {
		return 0
	}
	return answers.InterruptEntry
}
