package report

import (
	"bytes"
	_ "embed"
	htmltemplate "html/template"
	"regexp"
	"strings"
	"text/template"
)

var (
	//go:embed report.md.tmpl
	markdownSource string
	//go:embed report.html.tmpl
	htmlSource string

	markdownTemplate = template.Must(template.New("report.md").Funcs(template.FuncMap{
		"text": markdownText,
		"tags": markdownTags.Replace,
		"code": func(text string) string {
			return "    " + strings.NewReplacer("\n", "\n    ", "\r", "\r    ").Replace(text)
		},
	}).Parse(markdownSource))
	htmlTemplate = htmltemplate.Must(htmltemplate.New("report.html").Funcs(htmltemplate.FuncMap{
		// The packages that draw have escaped every label.
		"inline": func(svg []byte) htmltemplate.HTML { return htmltemplate.HTML(svg) },
	}).Parse(htmlSource))
)

func (p *page) markdown() ([]byte, error) {
	var out bytes.Buffer
	err := markdownTemplate.Execute(&out, p)
	return out.Bytes(), err
}

func (p *page) html() ([]byte, error) {
	var out bytes.Buffer
	err := htmlTemplate.Execute(&out, p)
	return out.Bytes(), err
}

var (
	// Markup anywhere in a line, and what code hosts turn into a link, a mention or a formula.
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]|#~!$@]|://|\\bwww\\.")
	markdownTags   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// markdownText keeps one line of text from being read as markup. The template never starts a line with it.
func markdownText(text string) string {
	return markdownTags.Replace(markdownSyntax.ReplaceAllStringFunc(text, func(match string) string {
		return match[:len(match)-1] + `\` + match[len(match)-1:]
	}))
}
