package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// quantity is a number and its unit, as written.
type quantity struct {
	number string
	unit   string
}

var quantityPattern = regexp.MustCompile(`^\+?(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20}) ?([a-zA-Zµμ%][a-zA-Z/ ]*)?$`)

// parseQuantity names the examples in its error.
func parseQuantity(text, examples string) (quantity, error) {
	if match := quantityPattern.FindStringSubmatch(text); match != nil {
		return quantity{match[1], strings.ReplaceAll(match[2], " ", "")}, nil
	}
	if pointed := strings.Replace(text, ",", ".", 1); quantityPattern.MatchString(pointed) {
		return quantity{}, fmt.Errorf("has a comma, which could mark decimals or thousands; write %q or %q", pointed, strings.Replace(text, ",", "", 1))
	}
	if strings.HasPrefix(text, "-") {
		return quantity{}, errNotPositive
	}
	return quantity{}, fmt.Errorf("is not a number with a unit; write it like %s", examples)
}

var errNotPositive = errors.New("is not above zero; give a larger value")

// exact returns the number without rounding.
func (q quantity) exact() *big.Rat {
	number, _ := new(big.Rat).SetString(q.number) // the pattern admits only decimals
	return number
}

// times returns the number multiplied by factor, rounded once.
func (q quantity) times(factor float64) float64 {
	product, _ := new(big.Rat).Mul(q.exact(), new(big.Rat).SetFloat64(factor)).Float64()
	return product
}

// prefixes holds the multipliers, in order, from the first power of 1000.
const prefixes = "kMGT"

// splitUnit separates a multiplier such as k or Ki from the rest of the unit.
func (q quantity) splitUnit() (prefix string, factor float64, base string) {
	for i, letter := range strings.Split(prefixes, "") {
		switch {
		case len(q.unit) >= 2 && strings.EqualFold(q.unit[:2], letter+"i"):
			return strings.ToUpper(letter) + "i", math.Pow(1024, float64(i+1)), q.unit[2:]
		case len(q.unit) >= 1 && strings.EqualFold(q.unit[:1], letter):
			return letter, math.Pow(1000, float64(i+1)), q.unit[1:]
		}
	}
	return "", 1, q.unit
}

// withPrefix spells a number that has three decimals at most, without loss.
func withPrefix(number float64) string {
	thousandths := math.Round(number * 1000)
	prefix, divisor := "", 1000.0
	for _, letter := range prefixes {
		if thousandths >= divisor*1000 {
			prefix, divisor = string(letter), divisor*1000
		}
	}
	return decimal(thousandths/divisor) + prefix
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
