//! A run's API calls, ranges and copies, from each format that holds them.
