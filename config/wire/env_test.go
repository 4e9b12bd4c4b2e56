package wire

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func TestEnvForms(t *testing.T) {
	want := Env{"A": "x=y", "N": "1.10"}
	for _, text := range []string{
		`{"A": "x=y", "N": 1.10}`,
		`["A=x=y", "N=1.10"]`,
		`[{"name": "A", "value": "x=y"}, {"name": "N", "value": 1.10}]`,
		`[{"name": "A", "value": "x=y", "_meta": {}}, "N=1.10"]`,
	} {
		var got Env
		if err := json.Unmarshal([]byte(text), &got); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestEnvErrorsKeepValuesSecret(t *testing.T) {
	for _, text := range []string{
		`"hunter2"`, `["hunter2"]`, `[null]`, `[["hunter2"]]`, `{"A": ["hunter2"]}`, `{"A=hunter2": null}`,
		`[{"value": "hunter2"}]`, `[{"name": "A", "val": "hunter2"}]`, `[{"name": "A", "value": {"hunter2": 1}}]`,
	} {
		if err := json.Unmarshal([]byte(text), new(Env)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
