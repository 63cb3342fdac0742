package clock

import (
	"strings"
	"unicode"
)

// shortestName is the fewest letters that stand for a month or a day of the week.
const shortestName = 3

// monthNames are in English, German, French, Spanish, Italian, Portuguese and Dutch.
var monthNames = [12]string{
	"january januar jänner janvier enero gennaio janeiro januari",
	"february februar février febrero febbraio fevereiro februari",
	"march märz mrz mars marzo março maart mrt",
	"april avril abril aprile",
	"may mai mayo maggio maio mei",
	"june juni juin junio giugno junho",
	"july juli juillet julio luglio julho",
	"august août agosto augustus",
	"september septembre septiembre settembre setembro",
	"october oktober octobre octubre ottobre outubro",
	"november novembre noviembre novembro",
	"december dezember décembre diciembre dicembre dezembro",
}

// months holds each start of a name, with 0 for one that two months share.
var months = func() map[string]int {
	starts := map[string]int{}
	for i, names := range monthNames {
		for name := range strings.FieldsSeq(names) {
			for letters := []rune(name); len(letters) >= shortestName; letters = letters[:len(letters)-1] {
				if month, seen := starts[string(letters)]; seen && month != i+1 {
					starts[string(letters)] = 0
				} else {
					starts[string(letters)] = i + 1
				}
			}
		}
	}
	return starts
}()

// monthNamed returns 0 for a word that is no month.
func monthNamed(word string) int { return months[strings.ToLower(word)] }

func isWeekday(word string) bool {
	const weekdays = " monday tuesday wednesday thursday friday saturday sunday"
	return len(word) >= shortestName && strings.Contains(weekdays, " "+strings.ToLower(word))
}

// number reads up to four digits, and returns -1 for anything else.
func number(digits string) (n int) {
	if digits == "" || len(digits) > 4 {
		return -1
	}
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return -1
		}
		n = 10*n + int(digits[i]-'0')
	}
	return n
}

func (s *dateScanner) peekDigits() string {
	end := 0
	for end < len(s.rest) && s.rest[end]-'0' <= 9 {
		end++
	}
	return s.rest[:end]
}

func (s *dateScanner) peekWord() string {
	return s.rest[:len(s.rest)-len(strings.TrimLeftFunc(s.rest, unicode.IsLetter))]
}

func (s *dateScanner) digits() string { return s.take(len(s.peekDigits())) }

func (s *dateScanner) word() string { return s.take(len(s.peekWord())) }

// skip takes any of the characters, and returns what it took.
func (s *dateScanner) skip(characters string) string {
	return s.take(len(s.rest) - len(strings.TrimLeft(s.rest, characters)))
}

func (s *dateScanner) take(length int) string {
	taken := s.rest[:length]
	s.rest = s.rest[length:]
	return taken
}
