package store

// Import ties an issue to the row of a file that it came from.
type Import struct {
	SourceKey  string
	Identifier string
}

// Imports lists what every imported issue came from, oldest first.
func (tx *Tx) Imports() ([]*Import, error) {
	return all(tx, func(i *Import) []any { return []any{&i.SourceKey, &i.Identifier} },
		`SELECT source_key, identifier FROM imports JOIN issues ON issues.id = imports.issue ORDER BY issues.id`)
}

// UnmarkImported undoes MarkImported.
func (tx *Tx) UnmarkImported(sourceKey string) error {
	return tx.exec(`DELETE FROM imports WHERE source_key = $1`, sourceKey)
}
