package v8log_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/v8log"
)

const text = `v8-version,11,3,244,8,-node.38,0
code-creation,JS,10,100,0x1000,64,main /app.js:9:14,0x9000,~
code-creation,JS,13,200,0x2000,256,parse /app.js:1:15,0x9100,*
tick,0x2010,1000,0,0x0,0,0x1008
code-move,0x2000,0x3000
tick,0x3010,2000,0,0x0,0,0x1008
`

func ExampleReader_Next() {
	r, err := v8log.NewReader("isolate.log", strings.NewReader(text))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	for {
		tick, err := r.Next(context.Background())
		if err == io.EOF {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Print(tick.Time, " ", tick.State)
		for _, at := range tick.Stack {
			for _, f := range at.Frames {
				fmt.Printf(" %s (%s)", f.Function, f.Tier)
			}
		}
		fmt.Println()
	}
	// Output:
	// 1000000 js parse (turbofan) main (interpreted)
	// 2000000 js parse (turbofan) main (interpreted)
}

func ExampleReader_Lookup() {
	r, err := v8log.NewReader("isolate.log", strings.NewReader(text))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	before, _ := r.Lookup(context.Background(), symbolize.Query{Addr: 0x2010, Time: 1_000_000})
	after, _ := r.Lookup(context.Background(), symbolize.Query{Addr: 0x2010, Time: 2_000_000})
	fmt.Println(before.Frames[0].Function, after.Reason)
	// Output: parse not-in-jit-map
}
