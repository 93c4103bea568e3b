//! Pairs the instructions of two builds of a kernel.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::Hash;

use similar::{Algorithm, DiffOp, capture_diff_slices};

/// What the alignment knows of an instruction.
pub struct Token<'a> {
    /// Instructions can be paired only if this is equal.
    pub shape: String,
    pub source: Option<&'a str>,
    pub in_loop: bool,
    /// Whether it accesses vector memory.
    pub is_access: bool,
}

/// One instruction's positions in the code of A and of B. At least one is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment {
    pub positions: [Option<usize>; 2],
    /// Whether both are there, but in another place among the rest.
    pub is_moved: bool,
}

/// Every instruction once, in the order of B. One that only A has follows its neighbour there.
pub fn align(a: &[Token], b: &[Token]) -> Vec<Alignment> {
    let in_place = common_subsequence(a, b);
    let mut partners = in_place.clone();
    // The surest signs come first, so that a common shape does not take another's partner.
    pair_the_rest(a, b, &mut partners, |it| Some((it.source, it.in_loop)));
    pair_the_rest(a, b, &mut partners, |it| Some(it.in_loop));
    pair_the_rest(a, b, &mut partners, |it| it.source);
    keep_accesses_in_order(a, b, &mut partners);

    let mut pairs = Vec::from_iter((0..b.len()).map(|in_b| Alignment {
        positions: [None, Some(in_b)],
        is_moved: false,
    }));
    let (mut removed, mut next_in_b) = (Vec::new(), 0);
    for (in_a, &partner) in partners.iter().enumerate() {
        next_in_b = in_place[in_a].map_or(next_in_b, |in_b| in_b + 1);
        let pair = Alignment {
            positions: [Some(in_a), partner],
            is_moved: partner.is_some() && partner != in_place[in_a],
        };
        match partner {
            Some(in_b) => pairs[in_b] = pair,
            None => removed.push((next_in_b, pair)),
        }
    }
    // The sort is stable, so what was removed comes before what took its place.
    removed.extend(pairs.into_iter().enumerate());
    removed.sort_by_key(|&(place, _)| place);
    removed.into_iter().map(|(_, pair)| pair).collect()
}

/// For each instruction of A, its partner in B.
fn common_subsequence(a: &[Token], b: &[Token]) -> Vec<Option<usize>> {
    let a_shapes = Vec::from_iter(a.iter().map(|token| &token.shape));
    let b_shapes = Vec::from_iter(b.iter().map(|token| &token.shape));
    let mut partners = vec![None; a.len()];
    for step in capture_diff_slices(Algorithm::Myers, &a_shapes, &b_shapes) {
        if let DiffOp::Equal { .. } = step {
            for (in_a, in_b) in step.old_range().zip(step.new_range()) {
                partners[in_a] = Some(in_b);
            }
        }
    }
    partners
}

/// Pairs, in order, the instructions without a partner that have the same shape and `sign`.
fn pair_the_rest<'a, Sign: Eq + Hash>(
    a: &[Token<'a>],
    b: &[Token<'a>],
    partners: &mut [Option<usize>],
    sign: impl Fn(&Token<'a>) -> Option<Sign>,
) {
    let mut is_taken = vec![false; b.len()];
    partners
        .iter()
        .flatten()
        .for_each(|&in_b| is_taken[in_b] = true);
    let mut free = HashMap::<_, VecDeque<usize>>::new();
    for (in_b, token) in b.iter().enumerate().filter(|&(in_b, _)| !is_taken[in_b]) {
        if let Some(sign) = sign(token) {
            free.entry((&token.shape, sign))
                .or_default()
                .push_back(in_b);
        }
    }
    for (token, partner) in a.iter().zip(partners).filter(|(_, it)| it.is_none()) {
        *partner = sign(token).and_then(|sign| free.get_mut(&(&token.shape, sign))?.pop_front());
    }
}

/// Among a loop's accesses of one shape, the first of A is the first of B, whatever lies around them.
fn keep_accesses_in_order(a: &[Token], b: &[Token], partners: &mut [Option<usize>]) {
    let mut by_shape = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for (in_a, token) in a
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_access && it.in_loop)
    {
        if let Some(in_b) = partners[in_a].filter(|&in_b| b[in_b].in_loop) {
            by_shape
                .entry(&token.shape)
                .or_default()
                .extend([(in_a, in_b)]);
        }
    }
    for (of_a, mut of_b) in by_shape.into_values() {
        of_b.sort_unstable();
        for (in_a, in_b) in of_a.into_iter().zip(of_b) {
            partners[in_a] = Some(in_b);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tokens(shapes: &[u8]) -> Vec<Token<'static>> {
        let token = |&shape: &u8| Token {
            shape: shape.to_string(),
            source: None,
            in_loop: true,
            is_access: shape == 0,
        };
        shapes.iter().map(token).collect()
    }

    proptest! {
        #[test]
        fn each_instruction_is_listed_once_and_only_a_surplus_stays_alone(
            a in prop::collection::vec(0..5_u8, 0..30),
            b in prop::collection::vec(0..5_u8, 0..30),
        ) {
            let pairs = align(&tokens(&a), &tokens(&b));
            let listed = |side: usize| Vec::from_iter(pairs.iter().filter_map(|it| it.positions[side]));
            let mut of_a = listed(0);
            of_a.sort_unstable();
            prop_assert_eq!(of_a, Vec::from_iter(0..a.len()));
            prop_assert_eq!(listed(1), Vec::from_iter(0..b.len()));

            let both = |pair: &Alignment| pair.positions[0].zip(pair.positions[1]);
            prop_assert!(pairs.iter().filter_map(both).all(|(in_a, in_b)| a[in_a] == b[in_b]));
            let count = |shapes: &[u8], shape| shapes.iter().filter(|&&it| it == shape).count();
            let common: usize = (0..5).map(|shape| count(&a, shape).min(count(&b, shape))).sum();
            prop_assert_eq!(pairs.iter().filter_map(both).count(), common);
            prop_assert!(pairs.iter().filter(|it| !it.is_moved).filter_map(both).is_sorted());
        }
    }
}
