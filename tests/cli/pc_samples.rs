//! PC samples, from each format that holds them.
