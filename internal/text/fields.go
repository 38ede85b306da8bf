package text

// AppendField appends a JSON field that is not its object's first, unless the value
// is empty.
func AppendField(b []byte, key, value string) []byte {
	if value == "" {
		return b
	}
	return AppendJSON(append(append(append(b, ',', '"'), key...), '"', ':'), value)
}

// AppendComma separates a JSON array's element from the one before, if there is one.
func AppendComma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}
