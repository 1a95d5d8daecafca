//! With the real github.
