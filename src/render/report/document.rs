//! The frame around the pages, with the style and the script.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Even if users' text slipped through as markup, it could load nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const STYLE: [&str; 5] = [
    include_str!("style/colours.css"),
    include_str!("style/page.css"),
    include_str!("style/tables.css"),
    include_str!("style/code.css"),
    include_str!("style/plots.css"),
];

/// The files share one scope. Only the last does anything when it is loaded.
const SCRIPT: [&str; 12] = [
    include_str!("script/dom.js"),
    include_str!("script/format.js"),
    include_str!("script/route.js"),
    include_str!("script/tables.js"),
    include_str!("script/listing.js"),
    include_str!("script/axis.js"),
    include_str!("script/plot.js"),
    include_str!("script/layers.js"),
    include_str!("script/slots.js"),
    include_str!("script/bars.js"),
    include_str!("script/trend.js"),
    include_str!("script/main.js"),
];

/// One is seen at a time.
pub struct Page {
    pub anchor: String,
    /// Its name in the bar at the top.
    pub label: String,
    pub body: Markup,
}

impl Page {
    pub fn size(&self) -> usize {
        self.body.0.len()
    }
}

pub fn document(title: &str, pages: &[Page]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="generator" content={ "wavelake " (env!("CARGO_PKG_VERSION")) };
                link rel="icon" href="data:,";
                title { (title) " · wavelake" }
                style { (PreEscaped(STYLE.concat())) }
            }
            body {
                #top {
                    b { "wavelake" }
                    nav #pages aria-label="Pages" {
                        @for page in pages { a href={ "#" (page.anchor) } { (page.label) } }
                    }
                    button #theme title="Light or dark" aria-label="Light or dark" { "◐" }
                    nav #parts aria-label="Parts of this page" {}
                }
                main {
                    noscript { p.verdict { "The plots and the links into the code need scripts." } }
                    @for page in pages { article id=(page.anchor) { (page.body) } }
                    footer.note {
                        "A name such as " code { "hotspots" } " is that of a summary of "
                        code { "wavelake query" } ", which has all its rows and takes its options."
                    }
                }
                script { (PreEscaped("'use strict';\n")) (PreEscaped(SCRIPT.concat())) }
            }
        }
    }
}
