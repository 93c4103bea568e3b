//! A screen of titled parts, with narrow tables and wrapped text.

use unicode_width::UnicodeWidthStr;

use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::{Block, Section};
use crate::analysis::shared::words::counted;

/// The spaces between the longest label and the texts.
const LABEL_GAP: usize = 2;

pub fn lines(answer: &Answer, sections: &[Section]) -> Result<Vec<String>> {
    let drawn = sections.iter().map(|section| draw(answer, section));
    let mut drawn = drawn.collect::<Result<Vec<_>>>()?;
    drawn.retain(|lines| !lines.is_empty());
    Ok(drawn.join(&String::new()))
}

fn draw(answer: &Answer, section: &Section) -> Result<Vec<String>> {
    let screen = Screen::of(answer);
    let indents = section.blocks.iter().map(|block| match block {
        Block::Text { label, .. } if !label.is_empty() => label.width() + LABEL_GAP,
        _ => 0,
    });
    let indent = indents.max().unwrap_or(0);

    let mut lines = Vec::new();
    if !section.title.is_empty() {
        lines.extend(screen.labelled("", 0, &section.title));
    }
    for block in &section.blocks {
        match block {
            Block::Text { label, text } => lines.extend(screen.labelled(label, indent, text)),
            Block::Table {
                rows,
                columns,
                usual_rows,
            } => {
                let shown = rows.head(Some(answer.top.unwrap_or(*usual_rows)));
                lines.extend(screen.narrow_table(&shown, columns)?.into_lines());
                if let (None, left_out @ 1..) = (answer.top, rows.height() - shown.height()) {
                    lines.push(format!(
                        "({}: --top N shows N)",
                        counted(left_out, "more row")
                    ));
                }
            }
        }
    }
    Ok(lines)
}
