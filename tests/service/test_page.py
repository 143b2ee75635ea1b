import httpx
import pytest


@pytest.mark.parametrize(
    ("path", "kind"), [("/", "text/html"), ("/static/js/main.js", "text/javascript")]
)
def test_the_page_needs_no_key_and_comes_with_its_policy(client, path, kind):
    response = httpx.get(client.http.base_url.join(path))
    assert response.headers["Content-Type"].startswith(kind)
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "unsafe" not in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["", "js", "%2e%2e/__init__.py", "/etc/passwd", "%00", "a" * 300])
def test_nothing_but_the_pages_files_is_served(client, path):
    assert httpx.get(client.http.base_url.join(f"/static/{path}")).status_code == 404
