// Podium turns a backlog into merged, checked code.
package main

import (
	"os"

	"podium/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
