//! Parses the pieces of a file ahead of the reader that takes their records in order.

use crate::Result;
use crate::ahead::make_ahead;

/// How much text all threads together parse ahead.
const BYTES_AHEAD: u64 = 2 << 20;

/// Which threads parse a file. The records and their order are the same with both.
#[derive(Clone, Copy)]
pub enum Parsing {
    OnThisThread,
    InPool,
}

impl Parsing {
    /// Gives `take` what `parse` makes of each piece, in order.
    pub fn each<P: AsRef<[u8]> + Send, R: Send>(
        self,
        pieces: impl Iterator<Item = P>,
        parse: impl Fn(P) -> R + Sync,
        mut take: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::OnThisThread => pieces.map(parse).try_for_each(take),
            Self::InPool => make_ahead(
                pieces.map(|piece| (piece.as_ref().len() as u64, piece)),
                BYTES_AHEAD / rayon::current_num_threads() as u64,
                parse,
                |ready| ready.into_iter().try_for_each(&mut take),
            ),
        }
    }
}
