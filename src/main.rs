//! The `wavelake` command.

fn main() {}
