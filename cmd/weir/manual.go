package main

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
	"github.com/cpuguy83/go-md2man/v2/md2man"

	"github.com/weir-shaper/weir/internal/config"
)

//go:embed manual.md.tmpl
var manualTemplate string

type manualCommand struct{}

func (*manualCommand) Help() string {
	return `Example:

  weir manual | man -l -`
}

// Run takes commands, flags and keys from the parsers' own definitions.
func (*manualCommand) Run(env environment, parser *kong.Kong) error {
	page := template.Must(template.New("manual").Funcs(template.FuncMap{"markdown": helpToMarkdown}).Parse(manualTemplate))
	var markdown bytes.Buffer
	if err := page.Execute(&markdown, map[string]any{"Program": parser.Model, "Sections": config.Sections()}); err != nil {
		return err
	}
	_, err := env.stdout.Write(md2man.Render(markdown.Bytes()))
	return err
}

// helpToMarkdown turns the indented examples of a help text into code blocks.
func helpToMarkdown(help string) string { return strings.ReplaceAll(help, "\n  ", "\n    ") }
