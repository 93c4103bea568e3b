//! `isa`, and `compare --level instruction`.
