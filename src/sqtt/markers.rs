//! The messages that ROCm's profiler sends through two user-data registers.

use super::code_map::LoadedObject;
use super::registers::QUEUES;
use crate::isa::bits;

/// Carries code-object notices and the clock's frequency.
pub(super) const NOTICE_REGISTER: u64 = 0xc342;
/// On gfx9, carries readings of the constant-rate clock.
pub(super) const CLOCK_REGISTER: u64 = 0xc343;

/// Says that the words to come are ROCm's. Some engines of a capture never get it.
const ENABLE_WORD: u32 = u32::from_le_bytes(*b"\0ROC");
const VERSION_OPCODE: u64 = 1;
const FIELD_OPCODE: u64 = 4;
const INFO_OPCODE: u64 = 6;
const CLOCK_OPCODE: u32 = 5;

/// The type of information that is the clock's frequency in kHz.
const FREQUENCY_INFO: usize = 0;

// The fields of a code-object notice.
const COMMIT: usize = 0;
const SIZE_LOW: usize = 1;
const ADDRESS_LOW: usize = 2;
const ADDRESS_HIGH: usize = 3;
const SIZE_HIGH: usize = 4;
const ID_LOW: usize = 5;
const ID_HIGH: usize = 6;
const WITHOUT_PAYLOAD: usize = 7;
const WHOLE_LOAD: u16 = 1 << SIZE_LOW | 1 << ADDRESS_LOW | 1 << ADDRESS_HIGH | 1 << SIZE_HIGH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    Load {
        load: LoadedObject,
        before_trace: bool,
    },
    Unload {
        id: u64,
    },
    Frequency {
        hz: i64,
    },
}

#[derive(Default)]
pub(super) struct RocmMarkers {
    saw_enable_word: bool,
    /// Other programs use the registers too. Without the enable word, it takes an unbroken, whole
    /// notice to tell.
    saw_whole_notice: bool,
    fields_in_a_row: u16,
    awaited_field: Option<usize>,
    fields_by_queue: [[u32; 16]; QUEUES],
    clock_words: Vec<u32>,
    /// The words taken from both registers, and those among them that began no known marker.
    words: usize,
    unknown_words: usize,
}

impl RocmMarkers {
    pub fn are_from_rocm(&self) -> bool {
        self.saw_enable_word || self.saw_whole_notice
    }

    pub fn lack_enable_word(&self) -> bool {
        self.saw_whole_notice && !self.saw_enable_word
    }

    /// How many words have gone into no marker of ROCm's.
    pub fn unread_words(&self) -> usize {
        if self.are_from_rocm() {
            self.unknown_words
        } else {
            self.words
        }
    }

    /// Takes a word from a register that ROCm does not use on this GPU.
    pub fn foreign_word(&mut self) {
        self.words += 1;
        self.unknown_words += 1;
    }

    /// Takes a word from [`NOTICE_REGISTER`].
    pub fn notice_word(&mut self, queue: usize, word: u32) -> Option<Notice> {
        self.words += 1;
        let awaited = self.awaited_field.take();
        if word == ENABLE_WORD && (awaited.is_none() || !self.are_from_rocm()) {
            self.saw_enable_word = true;
            return None;
        }
        match awaited {
            Some(COMMIT) => return self.commit(queue, word.into()),
            Some(field) => {
                self.fields_by_queue[queue][field] = word;
                self.fields_in_a_row |= 1 << field;
                return None;
            }
            None => {}
        }
        let word = u64::from(word);
        let (opcode, subtype, value) = (bits(word, 7, 0), bits(word, 11, 8), bits(word, 31, 12));
        match (opcode, subtype as usize, value) {
            (FIELD_OPCODE, field, 0) if field != WITHOUT_PAYLOAD => {
                self.awaited_field = Some(field)
            }
            (INFO_OPCODE, FREQUENCY_INFO, khz @ 1..) if self.are_from_rocm() => {
                return Some(Notice::Frequency {
                    hz: khz as i64 * 1000,
                });
            }
            _ => {
                self.fields_in_a_row = 0;
                // The version and the sampling interval say nothing that the tables lack.
                self.unknown_words += usize::from(!matches!(opcode, VERSION_OPCODE | INFO_OPCODE));
            }
        }
        None
    }

    fn commit(&mut self, queue: usize, word: u64) -> Option<Notice> {
        self.saw_whole_notice |=
            std::mem::take(&mut self.fields_in_a_row) & WHOLE_LOAD == WHOLE_LOAD;
        if !self.are_from_rocm() {
            return None;
        }
        let fields = &self.fields_by_queue[queue];
        let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let (is_unload, before_trace, short_id) = (word & 1 != 0, word & 2 != 0, word >> 2);
        let id = match short_id {
            0 => join(fields[ID_HIGH], fields[ID_LOW]),
            short => short,
        };
        if is_unload {
            return Some(Notice::Unload { id });
        }
        // Profilers of early 2025 sent the size's low half twice.
        let size_high = if fields[SIZE_HIGH] == fields[SIZE_LOW] {
            0
        } else {
            fields[SIZE_HIGH]
        };
        let (address, size) = (
            join(fields[ADDRESS_HIGH], fields[ADDRESS_LOW]),
            join(size_high, fields[SIZE_LOW]),
        );
        Some(Notice::Load {
            load: LoadedObject { id, address, size },
            before_trace,
        })
    }

    /// Takes a word from [`CLOCK_REGISTER`], and returns the clock's reading if that completes one.
    pub fn clock_word(&mut self, word: u32) -> Option<i64> {
        self.words += 1;
        match self.clock_words[..] {
            [] if word != CLOCK_OPCODE => {
                self.unknown_words += 1;
                None
            }

            // The last word is the low half of a second, later reading.
            [_, low, high] => {
                self.clock_words.clear();
                Some(i64::from(high.wrapping_add((word < low).into())) << 32 | i64::from(word))
            }
            _ => {
                self.clock_words.push(word);
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOAD: [u32; 10] = [
        0x204,
        0x7000,
        0x304,
        0x79,
        0x104,
        0x3000,
        0x404,
        0,
        0x004,
        3 << 2 | 2,
    ];
    const LOADED: Notice = Notice::Load {
        load: LoadedObject {
            id: 3,
            address: 0x79_0000_7000,
            size: 0x3000,
        },
        before_trace: true,
    };

    fn notices(words: &[&[u32]]) -> Vec<Notice> {
        let mut markers = RocmMarkers::default();
        words
            .concat()
            .into_iter()
            .filter_map(|word| markers.notice_word(0, word))
            .collect()
    }

    #[test]
    fn a_whole_notice_needs_no_enable_word() {
        assert_eq!(notices(&[&LOAD]), [LOADED]);
    }

    #[test]
    fn other_programs_words_raise_no_notice() {
        assert_eq!(
            notices(&[
                &[0x8c, 0x004, 0x20, 0x0186_a006],
                &LOAD[..4],
                &[0x8c],
                &LOAD[4..]
            ]),
            []
        );
    }

    #[test]
    fn a_stray_field_header_does_not_swallow_the_enable_word() {
        assert_eq!(
            notices(&[&[0x104, ENABLE_WORD, 0x186a_0006]]),
            [Notice::Frequency { hz: 100_000_000 }]
        );
    }

    #[test]
    fn a_size_sent_twice_has_no_high_half() {
        let mut words = LOAD;
        words[7] = words[5];
        assert_eq!(notices(&[&[ENABLE_WORD], &words]), [LOADED]);
    }

    #[test]
    fn a_long_id_comes_in_two_fields() {
        assert_eq!(
            notices(&[&[ENABLE_WORD, 0x504, 7, 0x604, 1, 0x004, 1]]),
            [Notice::Unload { id: 1 << 32 | 7 }]
        );
    }

    #[test]
    fn a_clock_that_wraps_between_its_readings_is_carried() {
        let mut markers = RocmMarkers::default();
        let words = [9, 5, 0xffff_fff0, 7, 0x10, 5, 0x20, 8, 0x30];
        let readings: Vec<_> = words
            .into_iter()
            .filter_map(|word| markers.clock_word(word))
            .collect();
        assert_eq!(readings, [8 << 32 | 0x10, 8 << 32 | 0x30]);
    }
}
