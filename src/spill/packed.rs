//! Rows as the bytes of a temporary file.

/// A row that can be stored as a few integers.
pub trait Packed: Copy {
    /// An array.
    type Fields: AsMut<[i64]> + Copy + Default;

    fn pack(self) -> Self::Fields;
    fn unpack(fields: Self::Fields) -> Self;
}

/// Each field is stored as its difference from the row before, in a zigzag varint.
pub fn encode<T: Packed>(rows: &[T]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rows.len() * size_of::<T::Fields>() / 4);
    let mut previous = T::Fields::default();
    for row in rows {
        for (field, before) in row.pack().as_mut().iter().zip(previous.as_mut()) {
            let step = field.wrapping_sub(std::mem::replace(before, *field));
            let mut zigzag = (step << 1 ^ step >> 63) as u64;
            while zigzag >= 0x80 {
                bytes.push(zigzag as u8 | 0x80);
                zigzag >>= 7;
            }
            bytes.push(zigzag as u8);
        }
    }
    bytes
}

pub fn decode<T: Packed>(bytes: &[u8]) -> impl Iterator<Item = T> {
    let (mut bytes, mut fields) = (bytes.iter(), T::Fields::default());
    std::iter::from_fn(move || {
        bytes.as_slice().first()?;
        for field in fields.as_mut() {
            let (mut zigzag, mut shift) = (0, 0);
            for &byte in &mut bytes {
                zigzag |= u64::from(byte & 0x7f).wrapping_shl(shift);
                shift += 7;
                if byte < 0x80 {
                    break;
                }
            }
            *field = field.wrapping_add((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
        Some(T::unpack(fields))
    })
}

impl<const N: usize> Packed for [i64; N]
where
    Self: Default,
{
    type Fields = Self;

    fn pack(self) -> Self {
        self
    }

    fn unpack(fields: Self) -> Self {
        fields
    }
}

impl Packed for i64 {
    type Fields = [i64; 1];

    fn pack(self) -> [i64; 1] {
        [self]
    }

    fn unpack([value]: [i64; 1]) -> Self {
        value
    }
}

impl Packed for usize {
    type Fields = [i64; 1];

    fn pack(self) -> [i64; 1] {
        [self as i64]
    }

    fn unpack([value]: [i64; 1]) -> Self {
        value as Self
    }
}

impl<A, B> Packed for (A, B)
where
    A: Packed<Fields = [i64; 1]>,
    B: Packed<Fields = [i64; 1]>,
{
    type Fields = [i64; 2];

    fn pack(self) -> [i64; 2] {
        [self.0.pack()[0], self.1.pack()[0]]
    }

    fn unpack([first, second]: [i64; 2]) -> Self {
        (A::unpack([first]), B::unpack([second]))
    }
}
