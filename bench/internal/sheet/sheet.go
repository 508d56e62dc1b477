// Package sheet writes CSV that is safe to open in a spreadsheet: text that
// would be run as a formula gets a leading apostrophe.
package sheet

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"strings"
)

// The apostrophe is among them so that Unescape is exact.
const formulaStarts = "=+-@\t\r'"

// Encode returns the rows as CSV.
func Encode(rows ...[]string) []byte {
	var out bytes.Buffer
	w := csv.NewWriter(&out)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, text := range row {
			cells[i] = escape(text)
		}
		_ = w.Write(cells) // A bytes.Buffer does not fail.
	}
	w.Flush()
	return out.Bytes()
}

func escape(text string) string {
	if text == "" || strings.IndexByte(formulaStarts, text[0]) < 0 {
		return text
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(v, 0) {
		return text
	}
	return "'" + text
}

// Unescape returns the text that Encode was given for a cell.
func Unescape(cell string) string { return strings.TrimPrefix(cell, "'") }

// Number spells v without an exponent, to six decimals at most.
func Number(v float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', 6, 64), "0"), ".")
}
