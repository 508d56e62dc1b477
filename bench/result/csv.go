package result

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strconv"

	"golang.org/x/text/encoding/unicode"

	"github.com/highwater-log/highwater/bench/internal/sheet"
)

// row is a line of a CSV file, read by column name so that columns can be
// added. It remembers its first bad cell, so that a caller checks once.
type row struct {
	columns map[string]int
	cells   []string
	err     error
}

// readCSV calls each for every line under the header.
func readCSV(folder fs.FS, name string, each func(*row) error) error {
	f, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	reader := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(f))
	header, err := reader.Read()
	if err != nil {
		return fmt.Errorf("no header: %w", err)
	}
	columns := map[string]int{}
	for i, name := range header {
		columns[name] = i
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(&row{columns: columns, cells: cells}); err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (r *row) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *row) text(column string) string {
	i, ok := r.columns[column]
	if !ok {
		r.fail("no column %q", column)
		return ""
	}
	return sheet.Unescape(r.cells[i])
}

// has reports whether the column exists and its cell is filled.
func (r *row) has(column string) bool {
	i, ok := r.columns[column]
	return ok && r.cells[i] != ""
}

func (r *row) float(column string) float64 {
	v, err := strconv.ParseFloat(r.text(column), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		r.fail("%s is %q, which is not a number", column, r.text(column))
	}
	return v
}

func (r *row) integer(column string) int64 {
	v, err := strconv.ParseInt(r.text(column), 10, 64)
	if err != nil {
		r.fail("%s is %q, which is not a whole number", column, r.text(column))
	}
	return v
}

func (r *row) boolean(column string) bool {
	v, err := strconv.ParseBool(r.text(column))
	if err != nil {
		r.fail("%s is %q, which is neither true nor false", column, r.text(column))
	}
	return v
}
