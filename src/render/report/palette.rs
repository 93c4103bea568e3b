//! The colours of the plots. They are drawn in the light ones, which CSS replaces on a dark page.

use std::fmt::Write;

use plotters::style::RGBColor;

#[derive(Clone, Copy)]
pub struct Colour {
    /// Its CSS variable and class, and its label in a legend.
    pub name: &'static str,
    light: u32,
    dark: u32,
}

const fn colour(name: &'static str, light: u32, dark: u32) -> Colour {
    Colour { name, light, dark }
}

pub const SURFACE: Colour = colour("surface", 0xffffff, 0x171a21);
pub const GRID: Colour = colour("grid", 0xe6e8ed, 0x292e39);
pub const MUTED: Colour = colour("muted", 0x646c7c, 0x98a1b3);
pub const ACCENT: Colour = colour("accent", 0x2f6bdf, 0x6ea0ff);

/// From the bottom of a stack to its top.
pub const STATES: [Colour; 4] = [
    colour("exec", 0x12937d, 0x2dbfa3),
    colour("stall", 0xdf5147, 0xe8655c),
    colour("wait", 0xf4cf7a, 0xd2ad55),
    colour("idle", 0xc3c9d4, 0x566074),
];

/// Families of instruction classes. Where two share a pixel, the later one is seen.
pub const FAMILIES: [Colour; 8] = [
    colour("other", 0xa5adbb, 0x6c768a),
    colour("waitcnt", 0xeab84a, 0xc79d3c),
    colour("barrier", 0xe583b6, 0xc9679b),
    colour("scalar", 0x93b83c, 0x9dc24b),
    colour("valu", 0x12937e, 0x2dbfa4),
    colour("matrix", 0x6f4ce0, 0xa084ff),
    colour("lds", 0xee7420, 0xff8d42),
    colour("vmem", 0x2389e8, 0x4ba8ff),
];

/// The place in [`FAMILIES`] of a `class`, or of the hardware's `category` where the class is not known.
pub fn family(class: &str) -> usize {
    match class {
        "wait_vmem" | "wait_lgkm" | "wait_mixed" => 1,
        "barrier" => 2,
        "salu" | "smem" | "branch" | "jump" | "next" => 3,
        "valu" => 4,
        "matrix" => 5,
        "lds" => 6,
        "vmem_load" | "vmem_store" | "vmem" | "flat" => 7,
        _ => 0,
    }
}

impl Colour {
    pub fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

fn all() -> impl Iterator<Item = Colour> {
    [SURFACE, GRID, MUTED, ACCENT]
        .into_iter()
        .chain(STATES)
        .chain(FAMILIES)
}

/// Plotters writes colours as attributes and has no classes, so the rules select by the attribute's value.
pub fn css() -> String {
    all().fold(String::new(), |mut css, Colour { name, light, dark }| {
        let _ = writeln!(
            css,
            ":root{{--{name}:light-dark(#{light:06x},#{dark:06x})}}.c-{name}{{--c:var(--{name})}}\
             [fill='#{light:06X}']{{fill:var(--{name})}}[stroke='#{light:06X}']{{stroke:var(--{name})}}"
        );
        css
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_colours_share_the_value_that_selects_them() {
        assert_eq!(
            all()
                .map(|colour| colour.light)
                .collect::<HashSet<_>>()
                .len(),
            all().count()
        );
    }
}
