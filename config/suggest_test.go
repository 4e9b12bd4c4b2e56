package config

import (
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	candidates := []string{"cwd", "env", "env_file", "stop_timeout", "crawl-1", "Crawl-1", "crawl-12", "x"}
	for word, want := range map[string]string{
		"CWD": "cwd", "cdw": "cwd", "env-file": "env_file", "stopTimeout": "stop_timeout", "stop_timout": "stop_timeout",
		"sotp_timeuot": "stop_timeout", "Crawl-1": "Crawl-1", "crawl_12": "crawl-12", "crawl": "crawl-1",
		"": "", "y": "", "end_of_life": "", "timeout": "", strings.Repeat("cwd", 1<<16): "",
	} {
		if got, ok := Suggest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Suggest(%.20q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
