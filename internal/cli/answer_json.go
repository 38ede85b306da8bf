package cli

import (
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

func appendAnswerJSON(b []byte, at *symbolize.Location) []byte { return at.AppendJSON(b) }

func appendTextField(b []byte, key, value string) []byte { return text.AppendField(b, key, value) }

func appendComma(b []byte) []byte { return text.AppendComma(b) }
