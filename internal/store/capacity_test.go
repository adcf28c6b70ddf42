package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"podium/internal/model"
)

// BenchmarkClusterCommits has several hosts each commit one event for each of so many agents.
func BenchmarkClusterCommits(b *testing.B) {
	for _, agents := range []int{1, 10, 50} {
		b.Run(fmt.Sprintf("agents=%d", agents), func(b *testing.B) {
			db := inPostgreSQL(b)
			first := db.open(b)
			channels := make([]int64, agents)
			for i := range channels {
				channels[i] = file(b, first, model.Issue{Identifier: fmt.Sprint("A-", i)}).ID
			}
			event := model.Event{Kind: model.EventMessage, Payload: model.Payload{Text: strings.Repeat("x", 300)}}
			b.ResetTimer()
			b.RunParallel(func(more *testing.PB) {
				for host := db.open(b); more.Next(); {
					for _, channel := range channels {
						host.Post(channel, event)
					}
					if err := host.Flush(); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}

// BenchmarkClusterCharges has several hosts each record a model request, and read what a budget check does.
func BenchmarkClusterCharges(b *testing.B) {
	db := inPostgreSQL(b)
	first, run := db.open(b), &model.Run{Kind: model.WorkRun}
	issue := file(b, first, model.Issue{Identifier: "A-1"})
	must(b, first.Update(func(tx *Tx) error { return errors.Join(tx.BeginRun(issue, run), tx.Save(issue)) }))
	b.ResetTimer()
	b.RunParallel(func(more *testing.PB) {
		for host, run := db.open(b), *run; more.Next(); {
			err := host.Update(func(tx *Tx) error {
				issue, err := tx.Held(&run)
				if err != nil {
					return err
				}
				_, controlsErr := tx.Controls()
				_, spendErr := tx.DaySpend()
				return errors.Join(controlsErr, spendErr, tx.Charge(issue, &run, model.Usage{Output: 10}), tx.Save(issue))
			})
			if err != nil {
				b.Error(err)
			}
		}
	})
}
