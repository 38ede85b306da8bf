package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/symbolize"
)

const stdinName = "standard input"

func inputName(arg string) string {
	if arg == "-" {
		return stdinName
	}
	return arg
}

// takeStdin returns standard input, which can be read only once.
func (s *shell) takeStdin() (io.Reader, error) {
	if s.stdinTaken {
		return nil, usagef("only one of the inputs can be standard input")
	}
	s.stdinTaken = true
	return s.stdin, nil
}

// path returns a path for an input argument, for calls that take no reader.
// For "-" it is a temporary copy of standard input.
func (s *shell) path(arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	if s.stdinCopy != "" {
		return s.stdinCopy, nil
	}
	stdin, err := s.takeStdin()
	if err != nil {
		return "", err
	}
	f, err := input.CreateNamedTemp()
	if err != nil {
		return "", err
	}
	s.stdinCopy = f.Path
	s.onExit(f.Close)
	_, err = io.Copy(f, stdin)
	return s.stdinCopy, err
}

// message returns an error's text, fit for a terminal and in the user's terms.
func (s *shell) message(err error) string { return printable(s.withoutCopy(err.Error())) }

func (s *shell) withoutCopy(text string) string {
	if s.stdinCopy == "" {
		return text
	}
	return strings.ReplaceAll(text, s.stdinCopy, stdinName)
}

// hideCopy makes a result speak of standard input, and not of its copy.
func (s *shell) hideCopy(res *symbolize.Result) {
	if s.stdinCopy != "" && res.Module == s.stdinCopy {
		res.Module = stdinName
		if res.Err != nil {
			res.Err = errors.New(s.withoutCopy(res.Err.Error()))
		}
	}
}

// copyHider is a recording that was named with a copy of standard input.
type copyHider struct {
	wrapped
	s *shell
}

func (r copyHider) Next(ctx context.Context) (*symbolize.Sample, error) {
	next, err := r.Recording.Next(ctx)
	if err == nil {
		sample.ExpandStack(next)
		for i := range next.Stack {
			r.s.hideCopy(&next.Stack[i].Result)
		}
	}
	return next, err
}

// flushingInput returns standard input, such that results are written out
// before each wait for more. That lets a caller alternate question and answer.
func (s *shell) flushingInput() io.Reader { return flushFirst{s} }

type flushFirst struct{ s *shell }

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.s.out.Flush(); err != nil {
		return 0, err
	}
	return f.s.stdin.Read(p)
}
