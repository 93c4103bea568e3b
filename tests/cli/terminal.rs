//! Help, and tables on a terminal.
