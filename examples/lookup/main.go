// Lookup names addresses of an ELF file: lookup FILE 0xADDR...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/symreplay/symreplay/symbolize"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: lookup FILE 0xADDR...")
	}
	r, err := symbolize.OpenELF(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for _, arg := range os.Args[2:] {
		addr, err := strconv.ParseUint(arg, 0, 64)
		if err != nil {
			log.Fatal(err)
		}
		res, _ := r.Lookup(context.Background(), symbolize.Query{Addr: addr}) // fails only if cancelled
		for _, f := range res.Frames {
			fmt.Printf("%#x %s %s:%d\n", addr, f.Function, f.File, f.Line)
		}
		if len(res.Frames) == 0 {
			fmt.Printf("%#x unnamed: %s\n", addr, res.Reason)
		}
	}
}
