//! Thread traces of small kernels, each with one planted cause of slowness.
