package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// parseTime accepts RFC 3339 and the forms that kafka-consumer-groups does. A space may stand for
// the T, and the seconds and the zone may be left out.
func parseTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.ReplaceAll(strings.Replace(strings.TrimSpace(text), " ", "T", 1), " ", "")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation("2006-01-02T"+clock+offset, text, zone); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// isoDuration matches what Java's Duration accepts, which has no years, months or weeks.
var isoDuration = regexp.MustCompile(`(?i)^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$`)

// parseDuration accepts a duration that is not negative, in Go's form or ISO 8601's.
func parseDuration(text string) (time.Duration, bool) {
	if part := isoDuration.FindStringSubmatch(text); part != nil && strings.Join(part[1:], "") != "" {
		text = strings.Repeat("0"+part[1]+"h", 24) + "0" + part[2] + "h0" + part[3] + "m0" + part[4] + "s" // Go has no unit for days.
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d >= 0
}

// A decimal is an integer flag that is always in base ten, so 010 is not eight.
type decimal struct{ n *int64 }

func (d decimal) String() string { return strconv.FormatInt(*d.n, 10) }
func (decimal) Type() string     { return "int" }

func (d decimal) Set(text string) (err error) {
	if *d.n, err = strconv.ParseInt(text, 10, 64); err != nil {
		return errors.New("give a whole number")
	}
	return nil
}
