package report

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// examiner frames each page, and leaves what it finds where --dump-dom shows it.
const examiner = `<iframe src="/report" width="1200" height="800"></iframe><iframe src="/control"></iframe><pre id="found"></pre><script>
onload = () => found.textContent = JSON.stringify([0, 1].map(i => {
  const d = frames[i].document
  d.querySelectorAll("details").forEach(e => e.open = true)
  return {
    requests: frames[i].performance.getEntriesByType("resource").map(e => e.name),
    tags: [...new Set([...d.body.querySelectorAll("*")].map(e => e.localName))],
    handlers: [...d.querySelectorAll("*")].flatMap(e => e.getAttributeNames()).filter(n => n.startsWith("on")),
    text: d.body.innerText,
    drawn: [...d.querySelectorAll("path.line")].filter(e => e.getBoundingClientRect().width > 100).length,
    overflow: d.documentElement.scrollWidth - d.documentElement.clientWidth,
  }
}))
</script>`

type examined struct {
	Requests, Tags, Handlers []string
	Text                     string
	Drawn, Overflow          int
}

func TestInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	const hostile = `'"><img src=planted onerror=alert(1)>`
	name := string(must(json.Marshal(hostile)))
	page := draw(t, simulate(t.Context(), `{name: "<script>alert(1)</script>", duration: 500us, switch: {pfc: {pause_at: 50KB}},
 links: [{between: [h1, s1]}, {between: [h2, s1]}, {between: [`+name+`, s1]}],
 flows: [{name: `+name+`, from: h1..h2, to: `+name+`}, {from: `+name+`, to: h1, size: 1KB}]}`))
	// The page's policy would hide a request that it tried, so the test goes without it.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';.*>`)
	if !policy.MatchString(page) {
		t.Error("the page has no policy against loading")
	}
	pages := map[string]string{"/": examiner, "/report": policy.ReplaceAllString(page, ""), "/control": "<p>" + strings.ReplaceAll(hostile, "planted onerror=alert(1)", "control.png onerror=0")}
	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		io.WriteString(w, pages[r.URL.Path])
	}))
	defer server.Close()

	// Chromium's helpers may still be writing to the profile when it exits, which would fail t.TempDir.
	profile := must(os.MkdirTemp("", "chromium"))
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, append(args, server.URL)...).Output()
	_, found, _ := strings.Cut(string(dom), `<pre id="found">`)
	found, _, _ = strings.Cut(found, "</pre>")
	var seen [2]examined
	if err != nil || json.Unmarshal([]byte(html.UnescapeString(found)), &seen) != nil {
		t.Fatalf("chromium: %v\n%.500s", err, dom)
	}

	report, control := seen[0], seen[1]
	if len(control.Requests) != 1 || len(control.Handlers) != 1 || !slices.Contains(control.Tags, "img") {
		t.Errorf("the examiner misses unescaped markup: %+v", control)
	}
	if _, planted := asked.Load("/planted"); planted || len(report.Requests)+len(report.Handlers) > 0 {
		t.Errorf("requests %v, handlers %v", report.Requests, report.Handlers)
	}
	if slices.Contains(report.Tags, "img") || slices.Contains(report.Tags, "script") {
		t.Errorf("a name became markup: %v", report.Tags)
	}
	if !strings.HasPrefix(report.Text, "PFC-BOUND") || !strings.Contains(report.Text, "s1:"+hostile) || !strings.Contains(report.Text, "<script>alert(1)</script>") {
		t.Errorf("the page reads:\n%.1000s", report.Text)
	}
	if report.Drawn < 10 || report.Overflow > 0 {
		t.Errorf("%d lines are drawn, and the page is %d pixels too wide", report.Drawn, report.Overflow)
	}
}
