//! What to change in a kernel, the largest possible gain first.

use maud::{Markup, html};
use serde::Deserialize;

use super::super::links::Links;
use super::super::sections::Card;
use super::super::table::width;
use super::super::words::{address, counted, decimal, sentence, shown};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::records::records;

const MOST_FINDINGS: usize = 12;

const FINDINGS: Card = Card::of("findings", "Findings").about(
    "each figure is a bound on the kernel's time that a change could save; they do not add up",
);

/// A row of `findings`.
#[derive(Deserialize)]
struct Finding<'a> {
    rule: &'a str,
    at_most_percent: Option<f64>,
    code_id: Option<i64>,
    address: Option<i64>,
    text: Option<&'a str>,
    source: Option<&'a str>,
    evidence: Option<&'a str>,
    remedy: Option<&'a str>,
    see: Option<&'a str>,
}

pub fn findings(answer: &Answer, links: &Links, notes: Markup) -> Result<Markup> {
    let all: Vec<Finding> = records(&answer.frame)?;
    let body = html! {
        @if !all.is_empty() {
            ol.findings { @for one in all.iter().take(MOST_FINDINGS) { (finding(one, links)) } }
        }
        @if all.len() > MOST_FINDINGS {
            p.note { "Left out: " (counted(all.len() - MOST_FINDINGS, "smaller finding")) "." }
        }
        (notes)
    };
    Ok(FINDINGS.section(body))
}

fn finding(finding: &Finding, links: &Links) -> Markup {
    let place = [
        finding.address.map(address),
        finding.text.map(|text| shown(text.trim(), 60)),
        finding.source.map(|source| shown(source, 60)),
    ];
    let place = Vec::from_iter(place.into_iter().flatten()).join(" · ");
    html! {
        li {
            .bound {
                @if let Some(percent) = finding.at_most_percent {
                    small { "at most" }
                    b { (decimal(percent)) "%" }
                    span.bar style={ "--w:" (width(percent / 100.0)) } {}
                }
            }
            div {
                header {
                    h3 { (shown(finding.rule, 40)) }
                    @match finding.code_id {
                        Some(id) => a href=(links.instruction(id)) { code { (place) } },
                        None => code { (place) },
                    }
                }
                p { (sentence(finding.evidence.unwrap_or_default())) }
                p.remedy {
                    (sentence(finding.remedy.unwrap_or_default()))
                    @if let Some(summary) = finding.see { " See " code { (summary) } "." }
                }
            }
        }
    }
}
