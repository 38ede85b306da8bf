package main

import "os"

func Example() {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"lookup", "../../elfsym/testdata/debugfile/id.so", "0x21a", "0x10"}
	main()
	// Output:
	// 0x21a hidden lib.c:1
	// 0x10 unnamed: unmapped
}
