//! What can be wrong with a stream or is left out of the tables, counted while decoding and
//! reported once.

use crate::model::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    DataLost,
    UnknownToken,
    UnknownOpcode,
    BadSlot,
    BadTimestamp,
    /// gfx9 buffers end with whole tokens, so the file itself was cut.
    CutFile,
    /// RDNA hardware often stops in the middle of a token.
    CutToken,
    WaveIncomplete,
    InstructionIncomplete,
    InstructionWithoutWave,
    EndWithoutStart,
    StartWithoutEnd,
    NoEnableWord,
    NoTokens,
    InstructionWithoutIssue,
    InstructionWithoutRow,
    UnreadToken,
    UnreadUserData,
}

impl Trouble {
    pub fn diagnostic(self, count: usize) -> Diagnostic {
        let (loss, warning, info) = (Diagnostic::data_loss, Diagnostic::warning, Diagnostic::info);
        let diagnostic: Diagnostic = match self {
            Self::DataLost => loss(
                "data_lost",
                "the GPU dropped trace packets, so waves that ran then may lack instructions; \
                 trace fewer SIMDs or sample counters less often",
            ),
            Self::UnknownToken => loss(
                "unknown_token",
                "skipped data that is no known trace token, so later times may be off; the file may \
                 be damaged",
            ),
            Self::UnknownOpcode => warning(
                "unknown_opcode",
                "instructions of a type that this release does not know are left out",
            ),
            Self::BadSlot => loss(
                "bad_slot",
                "skipped tokens for wave slots that no GPU has; the file is damaged",
            ),
            Self::BadTimestamp => warning(
                "bad_timestamp",
                "ignored timestamps that lie in the past or days ahead, so later times may be off; \
                 the file may be damaged",
            ),
            Self::CutFile => loss(
                "cut_token",
                "the file ends in the middle of a token; copy it again if it was cut",
            ),
            Self::CutToken => info(
                "cut_token",
                "the trace stopped in the middle of its last token, which is left out",
            ),
            Self::WaveIncomplete => loss(
                "wave_incomplete",
                "the trace lacks the end of some waves, so each is taken to end after its last \
                 instruction; if the trace buffer was full, raise --att-buffer-size",
            ),
            Self::InstructionIncomplete => warning(
                "instruction_incomplete",
                "the trace lacks the type of some instructions, so their category is `none`",
            ),
            Self::InstructionWithoutWave => loss(
                "instruction_without_wave",
                "some instructions are left out, since their waves started before the trace did; \
                 start tracing before the dispatch",
            ),
            Self::EndWithoutStart => warning(
                "end_without_start",
                "waves ended whose start was not traced; their begin_cycle in occupancy is null",
            ),
            Self::StartWithoutEnd => warning(
                "start_without_end",
                "waves started in a slot whose previous wave had no traced end",
            ),
            Self::NoEnableWord => info(
                "no_enable_word",
                "the profiler's markers came without their enable word, and were read anyway",
            ),
            Self::NoTokens => warning(
                "blank_trace",
                "there is a header and no token after it, as when the GPU never wrote to the trace \
                 buffer or the copy was not finished; copy or capture it again",
            ),
            Self::InstructionWithoutIssue => warning(
                "instruction_without_issue",
                "some instructions are left out, since the trace lacks the time at which they issued",
            ),
            Self::InstructionWithoutRow => info(
                "instruction_without_row",
                "export instructions are left out, as are the other SIMD's instructions of unknown \
                 duration",
            ),
            Self::UnreadToken => info(
                "unread_tokens",
                "this release does not read tokens for utilisation counters, lane counts, pipeline \
                 events, or the counters of a second shader array",
            ),
            Self::UnreadUserData => info(
                "unread_user_data",
                "words in the user-data registers are not read, since they are not ROCm's markers",
            ),
        };
        diagnostic.times(count)
    }
}
