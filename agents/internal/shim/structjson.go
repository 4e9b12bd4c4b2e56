package shim

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// The first time that encoding/json meets a struct, it builds tables for that and for every type within it,
// used or not. Each shim would build them anew, and keep them for life. So a shim walks the structs of its
// protocol itself, and gives the library only the values in them. The JSON is the same.
//
// Each field must be exported and have a tag, and none may be embedded.

// decodeStruct reads the next object into a struct. It skips members that the struct does not have.
func decodeStruct(decoder *json.Decoder, into reflect.Value) error {
	opening, err := decoder.Token()
	if err != nil {
		return err
	}
	if opening != json.Delim('{') {
		return fmt.Errorf("a %v must be an object", into.Type())
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		field, found := fieldNamed(into, name)
		switch {
		case !found:
			err = decoder.Decode(new(json.RawMessage))
		case isPlainStruct(field):
			err = decodeStruct(decoder, field)
		default:
			err = decoder.Decode(field.Addr().Interface())
		}
		if err != nil {
			return err
		}
	}
	_, err = decoder.Token() // the closing brace
	return err
}

func fieldNamed(object reflect.Value, wanted json.Token) (reflect.Value, bool) {
	for i := range object.NumField() {
		if name, _ := tagOf(object, i); name == wanted {
			return object.Field(i), true
		}
	}
	return reflect.Value{}, false
}

// appendJSON appends the encoding of a value.
func appendJSON(text []byte, value reflect.Value) ([]byte, error) {
	switch {
	case value.Kind() == reflect.Pointer && !value.IsNil():
		return appendJSON(text, value.Elem())
	case isPlainStruct(value):
		return appendStruct(text, value)
	case value.Type() == reflect.TypeFor[int]():
		return strconv.AppendInt(text, value.Int(), 10), nil
	case value.Type() == reflect.TypeFor[uint64]():
		return strconv.AppendUint(text, value.Uint(), 10), nil
	}
	encoded, err := json.Marshal(value.Interface())
	return append(text, encoded...), err
}

func appendStruct(text []byte, object reflect.Value) (_ []byte, err error) {
	text = append(text, '{')
	separator := ""
	for i := range object.NumField() {
		name, optional := tagOf(object, i)
		if optional && object.Field(i).IsZero() {
			continue
		}
		text = append(text, separator+`"`+name+`":`...)
		text, err = appendJSON(text, object.Field(i))
		if err != nil {
			return nil, err
		}
		separator = ","
	}
	return append(text, '}'), nil
}

// tagOf returns a field's name in JSON, and whether it is left out when it is zero.
func tagOf(object reflect.Value, field int) (name string, optional bool) {
	name, option, _ := strings.Cut(object.Type().Field(field).Tag.Get("json"), ",")
	return name, option == "omitempty" || option == "omitzero"
}

func isPlainStruct(value reflect.Value) bool {
	return value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[time.Time]()
}
