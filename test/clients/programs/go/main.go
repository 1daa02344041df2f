// Sends the statements on standard input as Grafana would, through the driver that the argument names.
// The form of the output is described in support/compare.ts.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

var ctx = context.Background()

const lookup = "SELECT * FROM things WHERE id <= $1 ORDER BY id"

func check(name string, run func() error) {
	if only := os.Getenv("CHECK"); only != "" && only != name {
		return
	}
	fmt.Println("##", name)
	if err := run(); err != nil {
		fmt.Println("!!", err)
	}
}

func main() {
	var statements [][2]string
	if err := json.NewDecoder(os.Stdin).Decode(&statements); err != nil {
		log.Fatal(err)
	}
	query, err := map[string]func() (func(string) error, error){"pgx": openPgx, "pq": openPq}[os.Args[1]]()
	if err != nil {
		log.Fatal(err)
	}
	for _, statement := range statements {
		check(statement[0], func() error { return query(statement[1]) })
	}
}
