package main

import (
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// openPgx runs the driver's own checks, and returns its way of sending a panel's query.
func openPgx() (func(string) error, error) {
	pool, err := pgxpool.New(ctx, "")
	if err != nil {
		return nil, err
	}
	check("health check", func() error {
		fmt.Println("ping")
		return pool.Ping(ctx)
	})
	check("a batch of cached statements with binary results", func() error {
		batch := &pgx.Batch{}
		for id := range 5 {
			batch.Queue(lookup, id).Query(func(rows pgx.Rows) error {
				for rows.Next() {
					fmt.Printf("%x\n", rows.RawValues())
				}
				return rows.Err()
			})
		}
		return pool.SendBatch(ctx, batch).Close()
	})
	return func(sql string) error {
		return pool.AcquireFunc(ctx, func(connection *pgxpool.Conn) error {
			results, err := connection.Conn().PgConn().Exec(ctx, sql).ReadAll()
			for _, result := range results {
				for _, field := range result.FieldDescriptions {
					fmt.Println(field.Name, field.DataTypeOID)
				}
				for _, row := range result.Rows {
					fmt.Printf("%q\n", row)
				}
				fmt.Println(result.CommandTag)
			}
			return err
		})
	}, nil
}
