package symbolize

import "context"

type kernelFile struct{}

func (k *Kernel) vmlinuxOf(context.Context, *kernelImage) *kernelFile { return nil }

func (f *kernelFile) improve(_ context.Context, res Result, _ Query) (Result, error) { return res, nil }
