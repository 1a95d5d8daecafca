//! With the real wrappers.
