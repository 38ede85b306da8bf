package codemap

// Time is nanoseconds on the recording's clock. Zero means that no time is
// known: a query without one gets the latest state, and an event without one
// holds from the start. A reader whose clock really starts at 0 gives 1.
type Time uint64
