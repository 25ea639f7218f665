package console

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"time"

	"github.com/muster/muster/server/api"
)

// pageTimeout bounds the queries of one page.
const pageTimeout = 10 * time.Second

// contentSecurityPolicy allows only same-origin content, and the inline style attributes of the SVG charts.
const contentSecurityPolicy = "default-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'"

var (
	//go:embed static templates
	embeddedFiles embed.FS
	templates     = template.Must(template.New("").Funcs(templateFunctions).ParseFS(embeddedFiles, "templates/*.html"))
)

// pageLoader reads the data of a page from the request's query parameters.
type pageLoader[Page any] func(context.Context, url.Values) (*Page, error)

// templateData is the argument of every page template.
type templateData[Page any] struct {
	IsAdmin bool
	Page    *Page
}

// newPageHandler returns a handler that serves a page, or problem.html after an error.
func newPageHandler[Page any](service Service, templateName string, load pageLoader[Page]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")

		html, err := renderPage(r, service, templateName, load)
		if err != nil {
			problem := service.Problem(r.Context(), err)
			w.WriteHeader(problem.Status)
			_ = templates.ExecuteTemplate(w, "problem.html", problem) // Fails only if the client has disconnected.
			return
		}
		_, _ = html.WriteTo(w)
	}
}

// renderPage renders into a buffer, so that an error in the template can still change the response's status.
func renderPage[Page any](
	r *http.Request,
	service Service,
	templateName string,
	load pageLoader[Page],
) (*bytes.Buffer, error) {
	isAdmin, err := service.Authorize(r)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	page, err := load(ctx, r.URL.Query())
	if err != nil {
		return nil, err
	}

	var html bytes.Buffer
	data := templateData[Page]{IsAdmin: isAdmin, Page: page}
	if err := templates.ExecuteTemplate(&html, templateName, data); err != nil {
		return nil, err
	}
	return &html, nil
}

func serveShell(w http.ResponseWriter, r *http.Request) {
	serveStaticFile(w, r, "shell.html")
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	serveStaticFile(w, r, r.PathValue("file"))
}

func serveStaticFile(w http.ResponseWriter, r *http.Request, name string) {
	setSecurityHeaders(w)
	http.ServeFileFS(w, r, embeddedFiles, "static/"+name) //nolint:gosec // The files are embedded and public.
}

func setSecurityHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}

func rejectUnknownPage(context.Context, url.Values) (*struct{}, error) {
	return nil, newNotFoundError("page")
}

func newNotFoundError(resource string) error {
	return api.Refuse(api.CodeNotFound, "there is no such %s", resource)
}

// findByID returns the ticket or match whose id is idText, or nil if there is none.
func findByID[T any](ctx context.Context, idText string, get func(context.Context, []int64) ([]*T, error)) (*T, error) {
	var id api.ID
	if err := id.UnmarshalText([]byte(idText)); err != nil {
		return nil, nil //nolint:nilerr // Ids are opaque, so a malformed id is treated as an unknown one.
	}
	found, err := get(ctx, []int64{int64(id)})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}
