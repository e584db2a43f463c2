//! Builds an HTML file that has no script and loads nothing. All text goes through [`escape`].

use dabble_core::text::{shorten, visible};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// `mark` is a comment near its start, which says what wrote it.
pub fn page(mark: &str, title: &str, style: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<!-- {mark} -->\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n{}\n<style>\n{style}</style>\n\
         </head>\n<body>\n{body}\n</body>\n</html>\n",
        text("title", &shorten(title, 100)),
    )
}

/// `opening` is a tag with its attributes.
pub fn element(opening: &str, html: &str) -> String {
    format!(
        "<{opening}>{html}</{}>",
        opening.split(' ').next().unwrap_or_default()
    )
}

pub fn text(opening: &str, text: &str) -> String {
    element(opening, &escape(text))
}

pub fn escape(text: &str) -> String {
    let text = visible(&text.replace("\r\n", "\n"), &['\n', '\t']);
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
