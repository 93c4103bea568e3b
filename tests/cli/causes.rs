//! `blame`, `barriers` and `findings`, on generated kernels with one planted cause.
