package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxDocumentSize = 16 << 20

// A document is what the configuration file says.
type document struct {
	// file is absolute, or "" when there is none.
	file string
	// settings holds the valid ones by key, with their paths made absolute.
	settings map[string]written
	profiles []Profile
}

// written is the text of a setting, and its place.
type written struct {
	place
	text string
}

// readDocument reads file, unless that is "". It returns an error when it cannot
// parse the file at all, and adds every other problem to r.
func readDocument(file string, r *report) (*document, error) {
	doc := &document{settings: make(map[string]written)}
	if file == "" || file == os.DevNull {
		return doc, nil
	}
	var err error
	if doc.file, err = filepath.Abs(file); err != nil {
		return nil, fmt.Errorf("configuration file: %w", err)
	}
	data, err := readRegular(doc.file, maxDocumentSize)
	if err != nil {
		return nil, fmt.Errorf("configuration file: %w", err)
	}
	root, err := parseYAML(doc.file, data)
	if err != nil {
		return nil, err
	}
	if root != nil {
		d := decoder{tree{r, doc.file, make(map[mapping][]pair)}, make(map[string]place)}
		d.section(doc, valueOf(root, ""))
	}
	return doc, nil
}

// section reads the top level, or a group of settings such as tls.
func (d *decoder) section(doc *document, v value) {
	known := keysUnder(v.path)
	for _, p := range d.pairs(v, anyCase) {
		child := v.child(p)
		i := slices.IndexFunc(settings, func(s setting) bool { return s.key == child.path })
		switch {
		case strings.HasPrefix(child.path, "x-"):
			// As in Compose files, these keys are a home for anchors.
		case !slices.Contains(known, p.name):
			d.unknownKey(v, p, known)
		case child.path == "profiles":
			doc.profiles = d.profiles(child)
		case i < 0:
			d.section(doc, child)
		case !isNull(child.Node):
			d.setting(doc, settings[i], child)
		}
	}
}

// setting checks a value even if a flag or a variable will override it, since
// the next start may lack that flag.
func (d *decoder) setting(doc *document, s setting, v value) {
	items := []value{v}
	if s.isList {
		items = d.items(v)
	}
	var valid []string
	for _, item := range items {
		text, _ := d.text(item)
		if text == "" {
			continue
		}
		if s.isPath {
			text = d.absolute(d.place(item), text)
		}
		if err := s.apply(new(Config), text); err != nil {
			d.add(d.place(item), err)
			continue
		}
		valid = append(valid, text)
	}
	if len(valid) > 0 {
		doc.settings[s.key] = written{d.place(v), strings.Join(valid, ",")}
	}
}

// absolute starts a relative path at the file's folder, and "~/" at the home
// directory, as no shell has seen the file. An empty path stays empty.
func (d *decoder) absolute(at place, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return path
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			d.add(at, fmt.Errorf("cannot expand ~ (%w): write an absolute path", err))
		}
		return filepath.Join(home, path[1:])
	}
	return filepath.Join(filepath.Dir(d.file), path)
}
