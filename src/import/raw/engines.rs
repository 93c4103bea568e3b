//! Decodes the shader engines of a capture side by side, a round at a time.
//!
//! Which bytes a round reads depends on the streams alone, so the order of rows does not depend on
//! the threads.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use rayon::prelude::*;

use crate::isa::Generation;
use crate::model::{BATCH_ROWS, Diagnostic};
use crate::sqtt::{DecodeOptions, DecodedRecords, Decoder, Header};
use crate::{Error, Result};

/// Streams open at once.
const OPEN_STREAMS: usize = 8;
/// Rows of unfinished waves that they hold in memory, all together: about 150 MB.
const HELD_ROWS: usize = 6 << 20;
/// Read in one round, over all open streams. An instruction takes two to six bytes.
const ROUND_BYTES: usize = 4 * BATCH_ROWS;

/// Read at a time: little enough to stay in the processor's cache.
const READ_BYTES: usize = 64 << 10;

pub type StreamReader<'a> = Box<dyn BufRead + Send + 'a>;

/// Wraps a stream that is not in memory.
pub fn buffered<'a>(source: impl Read + Send + 'a) -> StreamReader<'a> {
    Box::new(BufReader::with_capacity(READ_BYTES, source))
}

/// The tokens of one shader engine.
pub struct EngineStream<'a> {
    pub se: i32,
    /// For diagnostics: a file's name without its folder.
    pub name: String,
    /// Only for tokens that come without a header: see [`Header::bare_gfx9`].
    pub header: Option<Header>,
    /// Called when the stream's turn comes.
    pub open: Box<dyn FnOnce() -> io::Result<StreamReader<'a>> + Send + 'a>,
}

/// What one engine gave in one round.
pub(super) struct EngineRound {
    pub se: i32,
    /// `None` for a stream that is no trace.
    pub header: Option<Header>,
    pub output: DecodedRecords,
}

struct OpenStream<'a> {
    se: i32,
    name: String,
    header: Header,
    reader: StreamReader<'a>,
    /// `None` once the stream has ended.
    decoder: Option<Decoder>,
}

enum Opened<'a> {
    Trace(Box<OpenStream<'a>>),
    /// With the reason why the stream is no trace.
    Refused(String),
}

pub(super) struct EngineDecoders<'a> {
    waiting: std::vec::IntoIter<EngineStream<'a>>,
    open: Vec<OpenStream<'a>>,
    options: DecodeOptions,
    /// Each stream's share of [`HELD_ROWS`].
    held_rows: usize,
    /// The generation of most of the first streams. All engines must be of one GPU.
    pub generation: Option<Generation>,
}

impl<'a> EngineDecoders<'a> {
    pub fn new(streams: Vec<EngineStream<'a>>, options: DecodeOptions) -> Self {
        Self {
            held_rows: HELD_ROWS / streams.len().clamp(1, OPEN_STREAMS),
            waiting: streams.into_iter(),
            open: Vec::new(),
            options,
            generation: None,
        }
    }

    /// Decodes the next bytes of each open stream. The result is empty when all have ended. An
    /// error is the system's, never the content's.
    pub fn round(&mut self) -> Result<Vec<EngineRound>> {
        let mut rounds = Vec::new();
        while self.open.len() < OPEN_STREAMS
            && let Some(stream) = self.waiting.next()
        {
            let (se, name) = (stream.se, stream.name.clone());
            let opened = OpenStream::open(stream, self.options, self.held_rows);
            match opened.map_err(Error::io("read", &name))? {
                Opened::Trace(engine) => self.open.push(*engine),
                Opened::Refused(reason) => rounds.push(EngineRound::refusal(se, &name, &reason)),
            }
        }
        self.generation = self.generation.or_else(|| self.most_common_generation());
        let is_stray = |engine: &mut OpenStream| Some(engine.header.generation) != self.generation;
        for stray in self.open.extract_if(.., is_stray) {
            let reason = "its header is of another GPU than the other engines'";
            rounds.push(EngineRound::refusal(stray.se, &stray.name, reason));
        }

        let share = ROUND_BYTES / self.open.len().max(1);
        let decoded: Vec<_> = self
            .open
            .par_iter_mut()
            .with_max_len(1)
            .map(|engine| engine.decode(share))
            .collect();
        self.open.retain(|engine| engine.decoder.is_some());
        rounds.into_iter().map(Ok).chain(decoded).collect()
    }

    /// Of the open streams. A tie goes to the earlier one.
    fn most_common_generation(&self) -> Option<Generation> {
        let generations = self.open.iter().map(|engine| engine.header.generation);
        let votes = |wanted: &Generation| generations.clone().filter(|it| it == wanted).count();
        generations.clone().rev().max_by_key(votes)
    }
}

impl EngineRound {
    fn refusal(se: i32, name: &str, reason: &str) -> Self {
        let message = format!("shader engine {se} is left out: {reason}");
        let diagnostics = vec![Diagnostic::data_loss("trace_unreadable", message).in_file(name)];
        Self {
            se,
            header: None,
            output: DecodedRecords {
                diagnostics,
                ..DecodedRecords::default()
            },
        }
    }
}

impl<'a> OpenStream<'a> {
    fn open(
        stream: EngineStream<'a>,
        options: DecodeOptions,
        held_rows: usize,
    ) -> io::Result<Opened<'a>> {
        let EngineStream {
            se,
            name,
            header,
            open,
        } = stream;
        let (mut reader, mut first) = (open()?, Vec::new());
        let end = read_more(&mut reader, Header::BYTES, |chunk| {
            first.extend_from_slice(chunk)
        })?;
        if let StreamEnd::Damaged(damage) = end {
            return Ok(Opened::Refused(format!("it cannot be unpacked ({damage})")));
        }
        let header = match header.map_or_else(|| Header::read(&first), Ok) {
            Ok(header) => header,
            Err(reason) => return Ok(Opened::Refused(reason.to_string())),
        };
        let mut decoder =
            Decoder::new(header, DecodeOptions { se, ..options }).with_max_held_rows(held_rows);
        decoder.feed(&first);
        Ok(Opened::Trace(Box::new(Self {
            se,
            name,
            header,
            reader,
            decoder: Some(decoder),
        })))
    }

    fn decode(&mut self, bytes: usize) -> Result<EngineRound> {
        let feed = |chunk: &[u8]| {
            self.decoder
                .iter_mut()
                .for_each(|decoder| decoder.feed(chunk))
        };
        let end =
            read_more(&mut self.reader, bytes, feed).map_err(Error::io("read", &self.name))?;
        let output = match end {
            StreamEnd::NotYet => self.decoder.as_mut().map(Decoder::drain),
            _ => self.decoder.take().map(Decoder::finish),
        };
        let mut output = output.unwrap_or_default();
        if let StreamEnd::Damaged(damage) = end {
            let cut = Diagnostic::data_loss(
                "trace_cut_off",
                format!("the rest cannot be unpacked ({damage})"),
            );
            output.diagnostics.insert(0, cut);
        }
        output.diagnostics = output
            .diagnostics
            .into_iter()
            .map(|diagnostic| diagnostic.in_file(&self.name))
            .collect();
        Ok(EngineRound {
            se: self.se,
            header: Some(self.header),
            output,
        })
    }
}

enum StreamEnd {
    NotYet,
    Reached,
    /// Of compressed data. What came before the damage is kept.
    Damaged(io::Error),
}

/// Hands up to `bytes` to `take`, and says whether the stream ended before that.
fn read_more(
    reader: &mut StreamReader,
    mut bytes: usize,
    mut take: impl FnMut(&[u8]),
) -> io::Result<StreamEnd> {
    while bytes > 0 {
        let chunk = match reader.fill_buf() {
            Ok([]) => return Ok(StreamEnd::Reached),
            Ok(chunk) => &chunk[..bytes.min(chunk.len())],
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error)
                if error.raw_os_error().is_some() || error.kind() == ErrorKind::OutOfMemory =>
            {
                return Err(error);
            }
            Err(damage) => return Ok(StreamEnd::Damaged(damage)),
        };
        take(chunk);
        let length = chunk.len();
        reader.consume(length);
        bytes -= length;
    }
    Ok(StreamEnd::NotYet)
}
