package settings

// MapsGiven reports whether the options name JIT maps, so that no others are looked for.
func (j *JIT) MapsGiven() bool { return len(j.PerfMaps)+len(j.Jitdumps) > 0 }
