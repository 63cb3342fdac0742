package condition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// firstMember stands for * once a condition is respelt. No user can type it by mistake.
const firstMember = "\x00*"

const (
	quoted    = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`"
	name      = `(?:[\pL\pN_$]|\\\.)+`
	pathPart  = `\??\.(?:\*|` + name + `)|\[(?:\d+|` + quoted + `)\]`
	hyphenate = `(?:-` + name + `)*`
)

var (
	// fieldPattern finds a field and any hyphenated rest. It matches strings only to pass over them.
	fieldPattern = regexp.MustCompile(quoted + `|\b(payload(?:` + pathPart + `)+)(` + hyphenate + `)`)
	partPattern  = regexp.MustCompile(pathPart)
	// exprPart is what expr itself can read.
	exprPart = regexp.MustCompile(`^(?:\[|\??\.[\pL_$][\pL\pN_$]*$)`)
)

// eachField replaces each field in source, with what directly follows it through hyphens.
func eachField(source string, replace func(parts []string, hyphenated string) string) string {
	var out strings.Builder
	for {
		at := fieldPattern.FindStringSubmatchIndex(source)
		switch {
		case at == nil:
			return out.String() + source
		case at[2] < 0:
			out.WriteString(source[:at[1]])
			source = source[at[1]:]
			continue
		}
		parts, hyphenated := partPattern.FindAllString(source[at[2]:at[3]], -1), source[at[4]:at[5]]
		if strings.HasPrefix(hyphenated, "-payload") || strings.HasPrefix(source[at[5]:], "(") || strings.ContainsAny(source[at[3]-1:at[3]], "]*") {
			hyphenated = "" // it plainly subtracts
		}
		out.WriteString(source[:at[0]] + replace(parts, hyphenated))
		source = source[at[3]+len(hyphenated):]
	}
}

// respell lets a condition spell a field as a reference does, in expr's own terms.
func respell(source string) (spelt string, err error) {
	spelt = eachField(source, func(parts []string, hyphenated string) string {
		if last := len(parts) - 1; hyphenated != "" && err == nil {
			parent := "payload" + strings.Join(parts[:last], "")
			err = fmt.Errorf(`%s is ambiguous; write %s["%s"] for the field, or %s to subtract`, parent+parts[last]+hyphenated,
				parent, nameOf(parts[last])+hyphenated, parent+parts[last]+spaced(hyphenated))
		}
		for i, part := range parts {
			if !exprPart.MatchString(part) {
				parts[i] = "[" + strconv.Quote(strings.Replace(nameOf(part), "*", firstMember, 1)) + "]"
			}
		}
		return "payload" + strings.Join(parts, "")
	})
	return spelt, err
}

func nameOf(part string) string { return strings.ReplaceAll(strings.TrimLeft(part, "?."), `\.`, ".") }

func spaced(hyphenated string) string { return strings.ReplaceAll(hyphenated, "-", " - ") }

// Subtracting returns source with each ambiguous hyphen spelt as a minus, which is
// what it means in a condition that state format 1 holds.
func Subtracting(source string) string {
	return eachField(source, func(parts []string, hyphenated string) string {
		return "payload" + strings.Join(parts, "") + spaced(hyphenated)
	})
}
