package shim

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

// fill gives a value to every field that JSON has, so that a field that is added later is tested too.
func fill(value reflect.Value) {
	switch {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)))
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes([]byte(`{"a":[1]}`))
	case value.Kind() == reflect.Struct:
		for field, member := range value.Fields() {
			if field.Tag.Get("json") != "-" {
				fill(member)
			}
		}
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case value.Kind() == reflect.String:
		value.SetString("\"a\"\n<界>")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(7).Convert(value.Type()))
	}
}

func TestAMessageIsEncodedAsTheLibraryWould(t *testing.T) {
	var full message
	fill(reflect.ValueOf(&full).Elem())
	for _, m := range []message{full, {}, {Status: Status{StoppedAfter: new(uint64(0)), Exit: &Exit{Code: new(0)}}}} {
		want, _ := json.Marshal(m)
		got, err := appendJSON(nil, reflect.ValueOf(m))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestWhatTheLibraryEncodesIsDecoded(t *testing.T) {
	for _, kind := range []reflect.Type{reflect.TypeFor[Launch](), reflect.TypeFor[Command]()} {
		full := reflect.New(kind).Elem()
		fill(full)
		values := []any{full.Interface(), reflect.Zero(kind).Interface()}
		var stream bytes.Buffer
		for _, value := range values {
			encoded, _ := json.Marshal(value)
			stream.WriteString(`{"from_a_later_release":{"id":[1]},` + string(encoded[1:]) + "\n")
		}
		decoder := json.NewDecoder(&stream)
		for _, want := range values {
			got := reflect.New(kind).Elem()
			if err := decodeStruct(decoder, got); err != nil || !reflect.DeepEqual(got.Interface(), want) {
				t.Errorf("got %+v (%v), want %+v", got, err, want)
			}
		}
	}
}

// A daemon that is killed can leave half of a command, which must not be carried out.
func TestAnUnfinishedOrMalformedCommandIsAnError(t *testing.T) {
	const whole = `{"id":1,"op":"stop","allowance":{"runtime":5},"timeout":1000}`
	texts := []string{`[]`, `null`, `{"id":"1"}`, `{"allowance":1}`, `{"id":1]`, `{1:2}`}
	for length := range len(whole) {
		texts = append(texts, whole[:length])
	}
	for _, text := range texts {
		if decodeStruct(json.NewDecoder(strings.NewReader(text)), reflect.ValueOf(new(Command)).Elem()) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
