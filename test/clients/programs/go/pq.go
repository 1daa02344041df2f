package main

import (
	"database/sql"
	"fmt"

	_ "github.com/lib/pq"
)

func showRows(rows *sql.Rows, err error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		fmt.Println(column.Name(), column.DatabaseTypeName())
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		fmt.Println(values...)
	}
	return rows.Err()
}

// openPq runs the driver's own checks, and returns its way of sending a panel's query.
func openPq() (func(string) error, error) {
	db, err := sql.Open("postgres", "")
	if err != nil {
		return nil, err
	}
	check("health check", func() error {
		fmt.Println("ping")
		return db.Ping()
	})
	check("arguments in a transaction", func() error {
		transaction, err := db.Begin()
		if err != nil {
			return err
		}
		if err := showRows(transaction.Query(lookup, 5)); err != nil {
			return err
		}
		return transaction.Commit()
	})
	return func(sql string) error { return showRows(db.Query(sql)) }, nil
}
