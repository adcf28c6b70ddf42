package store

import (
	"time"

	"podium/internal/model"
)

// Charge adds usage to a run, its issue, the teams that the issue works for, and the day. The caller saves the issue.
func (tx *Tx) Charge(issue *model.Issue, run *model.Run, used model.Usage) error {
	line, err := tx.Lineage(issue)
	if err != nil {
		return err
	}
	for _, payer := range line {
		payer.Usage = payer.Usage.Add(used)
		payer.Allowance.Tokens += used.Tokens()
		payer.Allowance.USD += used.USD
		if payer != issue {
			if err := tx.Save(payer); err != nil {
				return err
			}
		}
	}
	var total model.Usage
	if err := tx.row(`SELECT used FROM runs WHERE id = $1`, run.ID).Scan(asJSON{&total}); err != nil {
		return err
	}
	total = total.Add(used)
	if err := tx.exec(`UPDATE runs SET used = $2 WHERE id = $1`, run.ID, asJSON{&total}); err != nil {
		return err
	}
	return tx.AddSpend(used)
}

// AddSpend adds usage to the day.
func (tx *Tx) AddSpend(used model.Usage) error {
	minute := tx.Now.Truncate(time.Minute)
	return tx.exec(`INSERT INTO spend (minute, tokens, usd) VALUES ($1, $2, $3)
		ON CONFLICT (minute) DO UPDATE SET tokens = spend.tokens + $2, usd = spend.usd + $3`, millis{&minute}, used.Tokens(), used.USD)
}

// dayStart is the first minute that any of the last 24 hours lies in.
func (tx *Tx) dayStart() time.Time { return tx.Now.Add(-model.Day).Truncate(time.Minute) }

// DaySpend is the total of the last 24 hours.
func (tx *Tx) DaySpend() (total model.Spend, err error) {
	start := tx.dayStart()
	err = tx.row(`SELECT COALESCE(SUM(tokens), 0), COALESCE(SUM(usd), 0) FROM spend WHERE minute >= $1`, millis{&start}).Scan(&total.Tokens, &total.USD)
	return total, err
}

func (tx *Tx) spendSince(minute time.Time) ([]*model.Spend, error) {
	return all(tx, func(s *model.Spend) []any { return []any{millis{&s.Minute}, &s.Tokens, &s.USD} },
		`SELECT minute, tokens, usd FROM spend WHERE minute >= $1 ORDER BY minute`, millis{&minute})
}
