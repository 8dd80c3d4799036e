package offsetcsv_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirstream/weir/internal/checkpoint/admin/offsetcsv"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

func TestReadTakesWhatToolsSave(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("topic\tpartition\toffset\r\norders\t0\t1234567\r\norders\t1\t8\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"Kafka's":              "orders,0,1234567\norders,1,8\n",
		"Kafka's with a group": "g,orders,0,1234567\ng,orders,1,8",
		"UTF-16":               utf16,
		"Excel's":              "\ufeffsep=;\r\n\"orders\";0;1.234.567\r\n;;\r\n\"orders\";1;8,00;\r\n",
		"CR and spaces":        " orders , 0 , 1234567 \r\r orders, \"1\", 08\r",
		"a title":              "Offsets, March\n\nTopic,Partition ID,Offset\norders,0,\"1,234,567\"\norders,1,8.0\n",
		"Spark's ranges":       "group_id\tfromOffset\tuntilOffset\tpartition\ttopic\ng\t\t1234567\t0\torders\ng\t2\t8\t1\torders\n",
		"two exports":          "topic,partition,offset\norders,0,1234567\ntopic,partition,offset\norders,0,1234567\norders,1,8\n",
		"psql's":               " topic  | partition | offset\n--------+-----------+--------\n orders | 0 | 1234567\n orders | 1 | 8\n(2 rows)\n",
		"mysql's": "mysql> SELECT * FROM t_offset;\n+---+---+\n| topic | partition | groupid | offset |\n+---+---+\n" +
			"| orders | 0 | g | 1234567 |\n| orders | 1 | g | 8 |\n+---+---+\n2 rows in set (0.00 sec)\n",
	} {
		got, err := offsetcsv.Read(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, map[kafkawire.Partition]int64{{Topic: "orders"}: 1234567, {Topic: "orders", Index: 1}: 8}, got, name)
	}
}

func TestReadRefusesToGuess(t *testing.T) {
	for text, message := range map[string]string{
		"":                                      "it holds no offsets",
		"topic,partition,offset\n":              "it holds no offsets",
		"t\x00,\x000\x00":                       "save it as CSV in UTF-8",
		"sep=,\n\nt,0,1.23E+11":                 "line 3: the offset 1.23E+11 may have lost digits",
		"t;0;1.000":                             "line 1: the offset 1.000 may have thousands or decimals",
		"t,0,1.5":                               `line 1: the offset "1.5" is not a whole number`,
		"t,0,-1":                                `line 1: the offset "-1" is not a whole number`,
		"t,0,\nt,1,5":                           "line 1: the offset is missing",
		"t,0,5\nt,1,NULL":                       `line 2: the offset "NULL"`,
		"t,4294967296,5":                        "line 1: the partition 4294967296 is too large",
		"t,0,5\nt,1,1,234":                      "line 2: it has 4 columns, not 3",
		"t,0,5\nt,0,6":                          "line 2: t/0 has offset 6, but 5 on line 1",
		"a,t,0,5\nb,t,1,6":                      `line 2: the group is "b", but "a" on line 1`,
		"t,0,5,9":                               "line 1: it is not topic,partition,offset",
		"t,0,5\n,1,5":                           `line 2: "" is not a topic's name`,
		"t,0,5\n\"t,1,5\nt,2,5":                 "line 2: extraneous or missing",
		"topic,partition,last_offset\nt,0,5":    "line 1: no column is named offset",
		"topic,partition,offset,new_offset\nt,": `line 1: both "offset" and "new_offset" could be the offset`,
	} {
		_, err := offsetcsv.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, message, text)
	}
}
