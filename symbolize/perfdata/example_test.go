package perfdata_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
)

// The recorded runtime moves its code, so that one address has several names.
func Example() {
	const dir = "../../internal/cli/demo/recording"
	r, err := perfdata.Open(dir+"/perf.data.gz", symbolize.WithRoot(dir))
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	var first symbolize.Frame
	for {
		sample, err := r.Next(context.Background())
		if err == io.EOF {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		at := sample.Stack[0]
		if at.Origin != symbolize.OriginJIT || len(at.Frames) == 0 {
			continue
		}
		if f := at.Frames[0]; first.Start == 0 || f.Start == first.Start && f.Function != first.Function {
			first = f
			fmt.Println(f.Function)
		}
	}
	// Output:
	// parse_request
	// render_page
	// sort_rows
	// match_route
	// escape_html
}
