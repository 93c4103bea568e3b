//! How a table writes fractions. A column has one notation, so that its values compare at a glance.

const USUAL_DECIMALS: usize = 2;
const MOST_DECIMALS: usize = 8;
/// Two decimals would show a smaller value as zero.
const LEAST_SHOWN: f64 = 0.005;
/// From here on, the digits of a float say nothing more.
const TOO_LONG: f64 = 1e18;

#[derive(Clone, Copy)]
pub enum Notation {
    Decimals(usize),
    /// Two decimals, and `<0.01` for what they would show as zero.
    Brief,
    Exponent,
}

impl Notation {
    /// The shortest notation in which none of `values` reads as zero.
    pub fn showing_all(values: impl Iterator<Item = f64>) -> Self {
        let sizes = values.map(f64::abs).filter(|size| size.is_normal());
        let (least, greatest) = sizes.fold((f64::MAX, 0.0), |(least, greatest), size| {
            (size.min(least), size.max(greatest))
        });
        let decimals = match least {
            LEAST_SHOWN.. => USUAL_DECIMALS,
            _ => (-least.log10()).ceil() as usize + USUAL_DECIMALS,
        };
        if decimals > MOST_DECIMALS || greatest >= TOO_LONG {
            Self::Exponent
        } else {
            Self::Decimals(decimals)
        }
    }

    pub fn write(self, value: f64) -> String {
        match self {
            Self::Decimals(decimals) => format!("{value:.decimals$}"),
            Self::Exponent => format!("{value:.USUAL_DECIMALS$e}"),
            Self::Brief if value > 0.0 && value < LEAST_SHOWN => "<0.01".to_owned(),
            Self::Brief if value < 0.0 && value > -LEAST_SHOWN => ">-0.01".to_owned(),
            Self::Brief => format!("{value:.USUAL_DECIMALS$}"),
        }
    }
}
