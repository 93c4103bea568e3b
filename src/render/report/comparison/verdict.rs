//! Which side of a comparison is faster, and by how much, in one sentence.

use serde::Deserialize;

use super::super::words::{counted, measure_words};

/// The judgement of one kernel in `compare`.
#[derive(Deserialize)]
pub struct Judgement<'a> {
    verdict: &'a str,
    measure: &'a str,
    pub reason: &'a str,
    judged_percent: Option<f64>,
}

pub struct Verdict {
    pub sentence: String,
    /// Its CSS class.
    pub tone: &'static str,
}

/// Of two thread traces, which `a` and `b` name.
pub fn of_kernel(judgement: &Judgement, [a, b]: [&str; 2]) -> Verdict {
    let (relation, tone) = match judgement.verdict {
        "faster" => (format!("{b} is faster than {a}"), "good"),
        "slower" => (format!("{b} is slower than {a}"), "bad"),
        "same" => (format!("{b} is as fast as {a}"), ""),
        _ => (format!("It is unclear whether {b} is faster than {a}"), ""),
    };
    let measure = measure_words(judgement.measure);
    let sentence = match judgement.judged_percent {
        Some(change @ ..0.0) => format!("{relation}: {:.2}% fewer {measure}", -change),
        Some(change) => format!("{relation}: {change:.2}% more {measure}"),
        None => relation,
    };
    Verdict { sentence, tone }
}

/// Of two runs, from a judgement for each kernel.
pub fn of_kernels(judgements: &[Judgement], [a, b]: [&str; 2]) -> Verdict {
    let changes = |verdict: &str| -> Vec<f64> {
        let found = judgements.iter().filter(|one| one.verdict == verdict);
        found
            .filter_map(|one| Some(one.judged_percent?.abs()))
            .collect()
    };
    let mut clauses = Vec::new();
    for verdict in ["slower", "faster"] {
        let changes = changes(verdict);
        if let Some(most) = changes.iter().copied().reduce(f64::max) {
            let kernels = counted(changes.len(), "kernel");
            clauses.push(format!("{verdict} in {kernels}, by up to {most:.2}%"));
        }
    }
    if let same @ 1.. = changes("same").len() {
        clauses.push(format!("as fast in {}", counted(same, "kernel")));
    }
    let sentence = match clauses[..] {
        [] => format!("No kernel of {b} can be judged against {a}"),
        _ => format!("Against {a}, {b} is {}", clauses.join("; ")),
    };
    let tone = match (changes("slower").len(), changes("faster").len()) {
        (0, 0) => "",
        (0, _) => "good",
        _ => "bad",
    };
    Verdict { sentence, tone }
}
