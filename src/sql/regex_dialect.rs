//! Translates patterns from RE2's syntax, which is DuckDB's, to that of Rust's `regex` crate.
//!
//! The two look alike and differ in many places. To Rust, `\<` is a word boundary, `[a&&b]` an
//! intersection, `[[a]]` a nested class, `a{` an error and `\w` any Unicode letter. So a pattern is
//! parsed by RE2's rules and written anew, with every literal but letters and digits as a number.

/// RE2 allows no larger count in `{n,m}`.
const MAX_REPEATS: u32 = 1000;

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// A pattern in Rust's syntax.
pub struct Pattern {
    pub regex: String,
    /// How many groups it captures.
    pub groups: usize,
}

/// The error says what is wrong with the pattern.
pub fn translate(pattern: &str) -> Result<Pattern, String> {
    let mut translator = Translator {
        rest: pattern,
        regex: String::new(),
        groups: 0,
        open_groups: 0,
        can_repeat: false,
    };
    match translator.run() {
        Ok(()) => Ok(Pattern {
            regex: translator.regex,
            groups: translator.groups,
        }),
        Err(cause) => Err(format!("the pattern '{pattern}' has {cause}")),
    }
}

/// The text that matches just this character, inside a class or outside.
pub fn literal(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        character.to_string()
    } else {
        format!("\\x{{{:x}}}", u32::from(character))
    }
}

/// Translates the replacement of `regexp_replace`, where RE2 writes `\1` for Rust's `${1}`.
pub fn replacement(written: &str, groups: usize) -> Result<String, String> {
    let (mut translated, mut characters) = (String::new(), written.chars());
    while let Some(character) = characters.next() {
        match character {
            '$' => translated += "$$",
            '\\' => match characters.next() {
                Some('\\') => translated.push('\\'),
                Some(digit @ '0'..='9') if digit as usize - '0' as usize <= groups => {
                    translated += &format!("${{{digit}}}");
                }
                Some(digit @ '0'..='9') => return Err(format!("the pattern has no group {digit}")),
                _ => return Err(r"in a replacement, \ must come before a digit or \".to_owned()),
            },
            other => translated.push(other),
        }
    }
    Ok(translated)
}

/// Each error completes the sentence "the pattern has ...".
struct Translator<'a> {
    /// What is still to be read.
    rest: &'a str,
    regex: String,
    groups: usize,
    open_groups: usize,
    /// Whether a repetition operator may follow what was read last.
    can_repeat: bool,
}

impl<'a> Translator<'a> {
    fn run(&mut self) -> Result<(), String> {
        while !self.rest.is_empty() {
            self.item()?;
        }
        if self.open_groups > 0 {
            return Err("a ( without its )".to_owned());
        }
        Ok(())
    }

    /// Reads one atom or operator.
    fn item(&mut self) -> Result<(), String> {
        if let Some(operator) = self.repetition()? {
            if !self.can_repeat {
                return Err(format!("a {operator} with nothing to repeat"));
            }
            self.operator(operator);
        } else if self.skip(r"\Q") {
            let quoted = self.take_until(r"\E");
            for character in quoted.unwrap_or_else(|| self.take(self.rest.len())).chars() {
                self.atom(&literal(character));
            }
        } else if let Some(assertion) = self.escaped_assertion() {
            self.atom(assertion);
        } else if let Some(class) = self.escaped_class()? {
            self.atom(&class);
        } else if self.skip("[") {
            let class = self.bracketed_class()?;
            self.atom(&class);
        } else if self.skip("(") {
            let opening = self.group_opening()?;
            self.operator(&opening);
        } else if self.skip(")") {
            let still_open = self.open_groups.checked_sub(1);
            self.open_groups = still_open.ok_or("a ) without its (")?;
            self.atom(")");
        } else if self.skip("|") {
            self.operator("|");
        } else if self.rest.starts_with(['.', '^', '$']) {
            let same_in_both = self.take(1);
            self.atom(same_in_both);
        } else {
            let character = self.character()?;
            self.atom(&literal(character));
        }
        Ok(())
    }

    fn atom(&mut self, text: &str) {
        self.regex += text;
        self.can_repeat = true;
    }

    fn operator(&mut self, text: &str) {
        self.regex += text;
        self.can_repeat = false;
    }

    /// `*`, `+`, `?`, `{n}`, `{n,}` or `{n,m}`, and a `?` after it. Any other `{` is a literal.
    fn repetition(&mut self) -> Result<Option<&'a str>, String> {
        let length = if self.rest.starts_with(['*', '+', '?']) {
            1
        } else if let Some(counts) = self.braced_counts()? {
            counts.len() + "{}".len()
        } else {
            return Ok(None);
        };
        let is_lazy = self.rest[length..].starts_with('?');
        Ok(Some(self.take(length + usize::from(is_lazy))))
    }

    /// The text between the braces, if a counted repetition comes next.
    fn braced_counts(&self) -> Result<Option<&'a str>, String> {
        let braced = self.rest.strip_prefix('{');
        let Some((counts, _)) = braced.and_then(|rest| rest.split_once('}')) else {
            return Ok(None);
        };
        let (least, most) = match counts.split_once(',') {
            Some((least, "")) => (least, least),
            Some(both) => both,
            None => (counts, counts),
        };
        let is_count = |digits: &str| {
            let has_leading_zero = digits.len() > 1 && digits.starts_with('0');
            !digits.is_empty() && !has_leading_zero && digits.bytes().all(|it| it.is_ascii_digit())
        };
        if !is_count(least) || !is_count(most) {
            return Ok(None);
        }
        match (least.parse::<u32>(), most.parse::<u32>()) {
            (Ok(least), Ok(most)) if least <= most && most <= MAX_REPEATS => Ok(Some(counts)),
            _ => Err(format!(
                "{{{counts}}}, whose counts must ascend and be at most {MAX_REPEATS}"
            )),
        }
    }

    /// What follows a `(`: a name, flags, or nothing.
    fn group_opening(&mut self) -> Result<String, String> {
        if self.skip("?P<") {
            // SQL refers to groups by number only, so the name is dropped.
            let is_word = |name: &str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
            let name = self.take_until(">");
            if !name.is_some_and(|name| !name.is_empty() && is_word(name)) {
                return Err("a group whose name is not a word".to_owned());
            }
        } else if self.skip("?") {
            return self.flags();
        }
        self.groups += 1;
        self.open_groups += 1;
        Ok("(".to_owned())
    }

    /// The rest of `(?flags)` or `(?flags:`. Rust refuses a flag that is given twice.
    fn flags(&mut self) -> Result<String, String> {
        let unknown = "a (? that RE2 does not know. It has the flags i, m, s and U, \
                       (?P<name>...), and no look-around";
        let written = self.take(self.rest.find([':', ')']).ok_or(unknown)?);
        let (on, off) = written.split_once('-').unwrap_or((written, ""));
        if written.ends_with('-') || on.chars().chain(off.chars()).any(|it| !"imsU".contains(it)) {
            return Err(unknown.to_owned());
        }
        let off: String = "imsU".chars().filter(|&it| off.contains(it)).collect();
        let is_on = |flag: &char| on.contains(*flag) && !off.contains(*flag);
        let mut flags: String = "imsU".chars().filter(is_on).collect();
        if !off.is_empty() {
            flags = format!("{flags}-{off}");
        }
        if self.take(1) == ":" {
            self.open_groups += 1;
            Ok(format!("(?{flags}:"))
        } else if flags.is_empty() {
            Ok(String::new())
        } else {
            Ok(format!("(?{flags})"))
        }
    }

    fn escaped_assertion(&mut self) -> Option<&'static str> {
        self.first_of(&[
            (r"\A", r"\A"),
            (r"\z", r"\z"),
            (r"\b", r"(?-u:\b)"),
            (r"\B", r"(?-u:\B)"),
        ])
    }

    /// `\d`, `\s`, `\w`, which are ASCII in RE2, or `\p`. Rust takes the result inside a class too.
    fn escaped_class(&mut self) -> Result<Option<String>, String> {
        let ascii = self.first_of(&[
            (r"\d", "[0-9]"),
            (r"\D", "[^0-9]"),
            (r"\s", r"[\t\n\f\r ]"),
            (r"\S", r"[^\t\n\f\r ]"),
            (r"\w", "[0-9A-Za-z_]"),
            (r"\W", "[^0-9A-Za-z_]"),
        ]);
        if ascii.is_some() {
            Ok(ascii.map(str::to_owned))
        } else if self.skip(r"\p") {
            self.unicode_class(false).map(Some)
        } else if self.skip(r"\P") {
            self.unicode_class(true).map(Some)
        } else {
            Ok(None)
        }
    }

    /// RE2 knows only the short names of general categories, the scripts, and `Any`.
    fn unicode_class(&mut self, is_negated: bool) -> Result<String, String> {
        let name = if self.skip("{") {
            self.take_until("}").unwrap_or_default()
        } else {
            self.take(self.rest.chars().next().map_or(0, char::len_utf8))
        };
        let (name, is_negated) = match name.strip_prefix('^') {
            Some(name) => (name, !is_negated),
            None => (name, is_negated),
        };
        let is_name = name.starts_with(|first: char| first.is_ascii_uppercase())
            && name.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
        let members = match name {
            _ if !is_name => return Err(format!("the unknown class \\p{{{name}}}")),
            "Any" => r"\p{Any}".to_owned(),
            // Rust would add the code points that are not assigned.
            "C" => r"\p{Cc}\p{Cf}\p{Co}".to_owned(),
            category if name.len() <= 2 && name != "Yi" => format!(r"\p{{gc={category}}}"),
            script => format!(r"\p{{sc={script}}}"),
        };
        Ok(format!("[{}{members}]", if is_negated { "^" } else { "" }))
    }

    /// What follows a `[`. Its first member may be a `]`.
    fn bracketed_class(&mut self) -> Result<String, String> {
        let mut class = if self.skip("^") { "[^" } else { "[" }.to_owned();
        loop {
            if self.rest.is_empty() {
                return Err("a [ without its ]".to_owned());
            }
            class += &self.class_member()?;
            if self.skip("]") {
                return Ok(class + "]");
            }
        }
    }

    fn class_member(&mut self) -> Result<String, String> {
        let posix = self.rest.strip_prefix("[:");
        if let Some((name, _)) = posix.and_then(|rest| rest.split_once(":]")) {
            if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                return Err(format!("the unknown class [:{name}:]"));
            }
            return Ok(self.take(name.len() + "[::]".len()).to_owned());
        }
        if let Some(class) = self.escaped_class()? {
            return Ok(class);
        }
        let first = self.character()?;
        if self.rest.starts_with("-]") || !self.skip("-") {
            return Ok(literal(first));
        }
        let last = self.character()?;
        if last < first {
            return Err(format!("the range {first}-{last}, which runs backwards"));
        }
        Ok(format!("{}-{}", literal(first), literal(last)))
    }

    /// A character that stands for itself, or an escape for one.
    fn character(&mut self) -> Result<char, String> {
        let is_escaped = self.skip(r"\");
        let character = self.rest.chars().next().ok_or("an unfinished end")?;
        if is_escaped && character.is_ascii_digit() {
            return self.octal_escape();
        }
        self.take(character.len_utf8());
        Ok(match character {
            _ if !is_escaped => character,
            'a' => '\x07',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'x' => self
                .hex_escape()
                .ok_or(r"a \x that is not like \x41 or \x{41}")?,
            _ if character.is_ascii() && !character.is_ascii_alphabetic() => character,
            _ => return Err(format!("the escape \\{character}, which is not supported")),
        })
    }

    /// Up to three digits. A single one other than 0 would be a back-reference.
    fn octal_escape(&mut self) -> Result<char, String> {
        let digits = self.rest.chars().take(3).map_while(|it| it.to_digit(8));
        let (length, code) = (
            digits.clone().count(),
            digits.fold(0, |code, it| code * 8 + it),
        );
        self.take(length);
        let is_octal = length > 1 || length == 1 && code == 0;
        let character = char::from_u32(code).filter(|_| is_octal);
        character.ok_or_else(|| "a back-reference, which RE2 does not have".to_owned())
    }

    fn hex_escape(&mut self) -> Option<char> {
        let digits = if self.skip("{") {
            self.take_until("}")?
        } else {
            self.take(self.rest.get(..2)?.len())
        };
        let code = u32::from_str_radix(digits, 16).ok();
        char::from_u32(code.filter(|_| !digits.starts_with('+'))?)
    }

    /// Reads the first RE2 form that comes next, and returns its Rust form.
    fn first_of(&mut self, forms: &[(&str, &'static str)]) -> Option<&'static str> {
        let (_, rust) = forms.iter().find(|(re2, _)| self.skip(re2))?;
        Some(rust)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    /// Reads past the next `end`, and returns what came before it.
    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_rust_reads_as_syntax_becomes_literal() {
        let translations = [
            (r"\<.*\>", r"\x{3c}.*\x{3e}"),
            ("[&&v]", r"[\x{26}\x{26}v]"),
            ("[[a]]", r"[\x{5b}a]\x{5d}"),
            ("[]a-]", r"[\x{5d}a\x{2d}]"),
            ("a{,2}b{2,}?", r"a\x{7b}\x{2c}2\x{7d}b{2,}?"),
            (r"\Q.\E\101", r"\x{2e}A"),
            ("(?ii-s:(?P<n>a))(?)", "(?i-s:(a))"),
        ];
        for (re2, rust) in translations {
            assert_eq!(translate(re2).unwrap().regex, rust);
        }
    }

    #[test]
    fn what_only_rust_knows_is_refused() {
        for pattern in r"(?x)a a++ \u0061 (?<n>a) a{1001} [[:foo:]] \1 ( ) [a [b-a] \".split(' ') {
            assert!(translate(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn no_text_makes_it_panic() {
        let alphabet: Vec<_> = r"\\\[]{}()?P<>:^-,pxQE01é*".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut pattern = || -> String {
            let length = random.usize(..8);
            (0..length).flat_map(|_| random.choice(&alphabet)).collect()
        };
        let accepted = (0..20_000).filter(|_| translate(&pattern()).is_ok());
        assert!((2_000..18_000).contains(&accepted.count()));
    }
}
